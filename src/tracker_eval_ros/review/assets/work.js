// The user's work: each frame's people and whether it is confirmed, with undo, storage and the CSV.
const COLUMNS = ["id", "x", "y", "z", "l", "w", "h", "yaw"];
const MOST_UNDOS = 200;

class Work {
  constructor(data) {
    this.data = data;
    this.key = `pedeval-review-${data.key}`;
    this.past = [];
    this.future = [];
    this.isKept = true;
    this.state = this.stored() ?? {
      at: 0,
      frames: data.frames.map(frame => ({
        confirmed: false,
        people: frame.people.map(row => Object.fromEntries(COLUMNS.map((name, i) => [name, row[i]]))),
      })),
    };
  }

  get frame() { return this.state.frames[this.state.at]; }
  get given() { return this.data.frames[this.state.at]; }

  stored() {
    try {
      return JSON.parse(localStorage.getItem(this.key));
    } catch {
      this.isKept = false;
      return null;
    }
  }

  keep() {
    try {
      localStorage.setItem(this.key, JSON.stringify(this.state));
    } catch {
      this.isKept = false;
    }
  }

  // Call before each change. A frame that is changed must be confirmed again.
  begin() {
    this.past = [...this.past.slice(-MOST_UNDOS), JSON.stringify(this.state)];
    this.future = [];
    this.frame.confirmed = false;
  }

  travel(from, to) {
    if (!from.length) return;
    to.push(JSON.stringify(this.state));
    this.state = JSON.parse(from.pop());
  }

  undo() { this.travel(this.past, this.future); }
  redo() { this.travel(this.future, this.past); }

  // The frames of this sequence, from the one at this place on.
  sequenceFrom(first) {
    const name = this.given.sequence;
    return this.state.frames.filter((_, at) => at >= first && this.data.frames[at].sequence === name);
  }

  add(x, y) {
    this.begin();
    const people = this.sequenceFrom(0).flatMap(frame => frame.people);
    const id = people.reduce((next, each) => Math.max(next, each.id + 1), this.given.nextId);
    const [z, l, w, h] = this.given.usual;
    this.frame.people.push({ id, x, y, z, l, w, h, yaw: this.given.sensor[2] });
    return id;
  }

  remove(id) {
    this.begin();
    this.frame.people = this.frame.people.filter(each => each.id !== id);
  }

  // Whoever has the new id in a frame gets the old one there, so no id stands twice.
  rename(from, to, laterToo) {
    this.begin();
    for (const frame of laterToo ? this.sequenceFrom(this.state.at) : [this.frame]) {
      if (!frame.people.some(each => each.id === from)) continue;
      for (const person of frame.people) {
        if (person.id === from) person.id = to;
        else if (person.id === to) person.id = from;
      }
    }
  }

  csv() {
    const blanks = COLUMNS.map(() => "");
    const rows = [["sequence", "time", ...COLUMNS, "source"]];
    for (const [index, name] of this.data.sequences.entries()) {
      const quoted = `"${name.replaceAll('"', '""')}"`;
      const before = rows.length;
      this.state.frames.forEach(({ confirmed, people }, at) => {
        const { sequence, time } = this.data.frames[at];
        if (!confirmed || sequence !== name) return;
        const boxes = people.map(person => COLUMNS.map(column => +person[column].toFixed(4)));
        for (const box of boxes.length ? boxes : [blanks]) rows.push([quoted, time, ...box, "confirmed"]);
      });
      // This says that the sequence is known, and that none of its frames is true.
      if (rows.length === before) rows.push([quoted, this.data.starts[index], ...blanks, "model-labelled"]);
    }
    return rows.map(row => `${row.join(",")}\n`).join("");
  }
}
