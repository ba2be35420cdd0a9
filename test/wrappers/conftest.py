import os

# The authors' code is not ours to ship, so its tests exist only where the user has it.
collect_ignore = [] if os.environ.get("PEDEVAL_CHECKOUTS") else ["test_real_checkouts.py"]
