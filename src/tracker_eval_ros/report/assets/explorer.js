// Filters and lists the failed events, and hands the chosen one to the player.

const ARRAYS = { uint8: Uint8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array, float32: Float32Array };
const PAGE_OF_ROWS = 100;
const ANY = -1;

// The inverse of `pack` in packing.py.
async function unpack({ layout, data }) {
  const text = atob(data);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const columns = {};
  let offset = 0;
  for (const [name, type, length] of layout) {
    const values = new ARRAYS[type](buffer.slice(offset, (offset += length * ARRAYS[type].BYTES_PER_ELEMENT)));
    if (type !== "float32") for (let index = 1; index < length; index++) values[index] += values[index - 1];
    columns[name] = values;
  }
  return columns;
}

class Explorer {
  constructor(root, data, events) {
    Object.assign(this, { root, data, events });
    this.player = new Player(root.querySelector(".player"), data);
    this.list = root.querySelector(".events");
    const choices = {
      test: data.tests.map((test) => test.title),
      tracker: data.trackers.map((tracker) => tracker.name),
      sequence: data.sequences,
      cause: data.causes,
    };
    for (const [name, titles] of Object.entries(choices)) {
      const options = titles.map((title, index) => new Option(title, index));
      this.field(name).append(new Option("any", ANY), ...options.slice(name === "cause" ? 1 : 0));
    }
    this.field("test").value = events.test.reduce((a, b) => Math.min(a, b));
    this.field("playable").checked = Object.keys(data.clips).length > 0;
    for (const field of root.querySelectorAll("[name]")) field.addEventListener("change", () => this.update());
    for (const link of root.closest("article").querySelectorAll("[data-failures]")) {
      link.addEventListener("click", () => this.follow(link.dataset));
    }
  }

  field(name) {
    return this.root.querySelector(`[name=${name}]`);
  }

  choose(values) {
    for (const [name, value] of Object.entries(values)) this.field(name).value = value;
    return this.update();
  }

  follow({ failures, tracker }) {
    this.choose({
      test: this.data.tests.findIndex((test) => test.key === failures),
      tracker: this.data.trackers.findIndex(({ name }) => name === tracker),
      sequence: ANY,
      cause: ANY,
    });
    this.root.scrollIntoView();
  }

  causesOf(event) {
    const count = this.data.trackers.length;
    return this.events.causes.subarray(event * count, (event + 1) * count);
  }

  async update() {
    const [test, tracker, sequence, cause] = ["test", "tracker", "sequence", "cause"].map((name) => Number(this.field(name).value));
    const fits = (wanted, value) => wanted === ANY || wanted === value;
    const counts = this.data.trackers.map(() => this.data.causes.map(() => 0));
    const found = [];
    for (let event = 0; event < this.events.test.length; event++) {
      if (!fits(test, this.events.test[event]) || !fits(sequence, this.events.sequence[event])) continue;
      const causes = this.causesOf(event);
      causes.forEach((own, index) => counts[index][own]++);
      if (causes.some((own, index) => own && fits(tracker, index) && fits(cause, own))) found.push(event);
    }
    const playable = found.filter((event) => event in this.data.clips);
    this.root.querySelector(".found").textContent = `Failed events: ${found.length.toLocaleString("en")} (${playable.length} with a clip)`;
    this.drawCauses(counts);
    this.list.replaceChildren();
    this.list.scrollTop = 0;
    this.addRows(this.field("playable").checked && playable.length ? playable : found, tracker);
    if (playable.length) return this.open(playable[0]);
    this.opened = null;
    this.player.pause();
    this.player.root.hidden = true;
  }

  drawCauses(counts) {
    const totals = counts.map((own) => own.slice(1).reduce((a, b) => a + b));
    const parts = this.data.trackers.flatMap(({ name }, tracker) => {
      const bar = element("div");
      counts[tracker].forEach((count, cause) => {
        if (!cause || !count) return;
        const text = `${name}\n${this.data.causes[cause]}: ${count.toLocaleString("en")}`;
        const piece = element("button", { className: `cause-${cause}`, onclick: () => this.choose({ tracker, cause }) });
        piece.dataset.tip = text;
        piece.setAttribute("aria-label", text);
        piece.style.width = `${(100 * count) / Math.max(...totals)}%`;
        bar.append(piece);
      });
      return [element("span", {}, name), bar, element("small", { className: "number" }, totals[tracker].toLocaleString("en"))];
    });
    this.root.querySelector(".causes").replaceChildren(...parts);
  }

  describe(event) {
    const { events, data } = this;
    const size = events.difficulty[event];
    const gap = `a gap of ${(size / data.fps).toFixed(1)} s`;
    const what = [`During ${gap}`, `After ${gap}`, `${size.toFixed(2)} m from a neighbour`, "A new person"][events.test[event]];
    const where = `${data.sequences[events.sequence[event]]} at ${events.seconds[event].toFixed(1)} s, person ${events.person[event]}`;
    return { what: `${what}, ${events.range[event].toFixed(1)} m from the robot`, where };
  }

  addRows(events, tracker) {
    for (const event of events.slice(0, PAGE_OF_ROWS)) {
      const { what, where } = this.describe(event);
      const causes = this.causesOf(event);
      const failed = `${causes.filter(Boolean).length} of ${causes.length} failed`;
      const playable = event in this.data.clips;
      const row = element(playable ? "button" : "div", {},
        element("span", {}, playable ? `▸ ${what}` : what),
        element("span", {}, tracker === ANY ? failed : this.data.causes[causes[tracker]]),
        element("small", {}, where),
        element("small", {}, stampText(this.events, event)));
      row.dataset.event = event;
      if (playable) row.onclick = () => this.watch(event);
      this.list.append(element("li", {}, row));
    }
    if (events.length <= PAGE_OF_ROWS) return;
    const more = element("li", {}, element("button", { className: "more" }, "Show more"));
    more.onclick = () => {
      more.remove();
      this.addRows(events.slice(PAGE_OF_ROWS), tracker);
    };
    this.list.append(more);
  }

  async open(event) {
    this.opened = event;
    const clip = await unpack(this.data.clips[event]);
    if (this.opened !== event) return false; // another was chosen meanwhile
    for (const row of this.list.querySelectorAll("button[data-event]")) {
      row.setAttribute("aria-current", Number(row.dataset.event) === event);
    }
    const [causes, first] = [this.causesOf(event), this.events.first_frame[event]];
    const outcomes = Array.from(causes, (cause, tracker) => ({ cause, frame: first + this.events.delays[event * causes.length + tracker] }));
    const { what, where } = this.describe(event);
    this.player.load(clip, { title: `${what}: ${where}`, first, last: this.events.last_frame[event], outcomes });
    return true;
  }

  async watch(event) {
    if (!(await this.open(event))) return;
    this.player.root.scrollIntoView({ block: "nearest" });
    this.player.show(0);
    this.player.play();
  }
}

document.querySelectorAll(".explorer").forEach(async (root) => {
  const data = JSON.parse(root.querySelector("script").textContent);
  await new Explorer(root, data, await unpack(data.events)).update();
  root.dataset.ready = "";
});
