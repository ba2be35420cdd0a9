"""replay_node and evaluator_node."""
