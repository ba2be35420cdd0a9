// Plays one clip of clips.py, in one panel for the input and one for each tracker.

const [LABELS, DETECTIONS, FIRST_TRACKER] = [0, 1, 2];
const [COASTING, MATCHED] = [1, 2];
const [SIDE, STRIP] = [220, 32]; // a panel's drawing units
const [INK, SOFT, GROUND, ALERT, OTHER_ID] = ["#1c2430", "#5b6675", "#f8f9fb", "#9c2f00", "#e69f00"];
const FONT = getComputedStyle(document.body).fontFamily;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function stampText(columns, index) {
  return `${columns.sec[index]}.${String(columns.nanosec[index]).padStart(9, "0")}`;
}

class Player {
  constructor(root, data) {
    Object.assign(this, { root, data, scale: SIDE / 2 / data.view });
    this.button = root.querySelector(".play");
    this.slider = root.querySelector("input");
    const input = { name: "Input", colour: SOFT };
    this.panels = [input, ...data.trackers].map(({ name, colour }, index) => {
      const [canvas, outcome] = [element("canvas"), element("span")];
      const title = element("p", {}, element("b", { title: name }, name), outcome);
      const box = element("div", { className: "panel" }, title, canvas);
      root.querySelector(".panels").append(box);
      return { box, canvas, outcome, colour, layer: DETECTIONS + index };
    });
    this.button.addEventListener("click", () => (this.playing ? this.pause() : this.play()));
    this.slider.addEventListener("input", () => {
      this.pause();
      this.show(this.slider.valueAsNumber);
    });
    addEventListener("resize", () => this.clip && this.show(this.step));
  }

  // `event` has a title, its first and last frames, and each tracker's outcome.
  load(clip, event) {
    this.pause();
    const steps = clip.frame.length;
    this.rows = Array.from({ length: steps }, () => Array.from({ length: this.panels.length + 1 }, () => []));
    clip.step.forEach((step, row) => this.rows[step][clip.layer[row]].push(row));
    this.times = Array.from(clip.frame, (_, step) =>
      Number(clip.sec[step] - clip.sec[0]) + (clip.nanosec[step] - clip.nanosec[0]) / 1e9);
    Object.assign(this, { clip, event });
    this.panels.forEach((panel, index) => {
      const outcome = event.outcomes[index - 1];
      panel.failedStep = outcome?.cause ? clip.frame.indexOf(outcome.frame) : -1;
      panel.outcome.textContent = !outcome ? "labels, detections" : outcome.cause ? this.data.causes[outcome.cause] : "passed";
      panel.box.classList.toggle("failed", Boolean(outcome?.cause));
      panel.strip = index ? this.idColours(panel) : Array.from(clip.detected, (seen) => (seen ? SOFT : null));
    });
    this.root.hidden = false;
    this.root.querySelector("h3").textContent = event.title;
    this.slider.max = steps - 1;
    const failures = this.panels.map((panel) => panel.failedStep).filter((step) => step >= 0);
    this.show(failures.sort((a, b) => a - b)[failures.length >> 1] ?? 0);
  }

  matched(step, layer) {
    return this.rows[step][layer].find((row) => this.clip.flags[row] & MATCHED);
  }

  idColours(panel) {
    const ids = this.rows.map((_, step) => this.clip.id[this.matched(step, panel.layer)]);
    const start = this.clip.frame.indexOf(this.event.first);
    const known = (id) => id !== undefined;
    const first = ids.slice(0, start + 1).findLast(known) ?? ids.find(known);
    return ids.map((id) => (!known(id) ? null : id === first ? SOFT : OTHER_ID));
  }

  play() {
    const last = this.times.length - 1;
    const began = performance.now() - 1000 * (this.step < last ? this.times[this.step] : 0);
    const advance = () => {
      const seconds = (performance.now() - began) / 1000;
      const step = this.times.findLastIndex((time) => time <= seconds);
      if (step !== this.step) this.show(Math.max(step, 0));
      if (step === last) this.pause();
      else this.playing = requestAnimationFrame(advance);
    };
    this.button.textContent = "Pause";
    advance();
  }

  pause() {
    cancelAnimationFrame(this.playing);
    this.playing = 0;
    this.button.textContent = "Play";
  }

  show(step) {
    this.step = this.slider.value = step;
    const frame = String(this.clip.frame[step]).padStart(String(this.clip.frame.at(-1)).length);
    this.root.querySelector("output").textContent = `frame ${frame} · stamp ${stampText(this.clip, step)}`;
    const pixels = Math.round(this.panels[0].canvas.clientWidth * devicePixelRatio);
    for (const panel of this.panels) {
      panel.canvas.width = pixels;
      panel.canvas.height = Math.round((pixels * (SIDE + STRIP)) / SIDE);
      const pen = panel.canvas.getContext("2d");
      pen.scale(pixels / SIDE, pixels / SIDE);
      this.drawStrip(pen, panel);
      this.drawCaption(pen, panel);
      pen.beginPath();
      pen.rect(0, 0, SIDE, SIDE);
      pen.clip();
      this.drawGround(pen);
      if (panel.layer >= FIRST_TRACKER) this.drawTracks(pen, panel);
      this.drawDetections(pen);
      this.drawRobot(pen);
    }
  }

  // From metres beside the camera to drawing units; y points up.
  place(x, y) {
    return [SIDE / 2 + x * this.scale, SIDE / 2 - y * this.scale];
  }

  centre(row) {
    return this.place(this.clip.x[row] / 100, this.clip.y[row] / 100);
  }

  outline(pen, row) {
    const [length, width] = [this.clip.l[row], this.clip.w[row]].map((size) => (size / 100) * this.scale);
    pen.save();
    pen.translate(...this.centre(row));
    pen.rotate((-this.clip.yaw[row] * Math.PI) / 128);
    pen.beginPath();
    pen.rect(-length / 2, -width / 2, length, width);
    pen.restore();
  }

  drawGround(pen) {
    const { clip, step } = this;
    pen.fillStyle = GROUND;
    pen.fillRect(0, 0, SIDE, SIDE);
    pen.fillStyle = "#e6eaef";
    const reach = Math.ceil(this.data.view) + 1;
    for (let line = -reach; line <= reach; line++) {
      const [x, y] = this.place(line - (clip.camera_x[step] % 1), line - (clip.camera_y[step] % 1));
      pen.fillRect(x, 0, 0.7, SIDE);
      pen.fillRect(0, y, SIDE, 0.7);
    }
    pen.strokeStyle = "#c5ccd5";
    pen.strokeRect(0, 0, SIDE, SIDE);
    for (const row of this.rows[step][LABELS]) {
      pen.fillStyle = clip.flags[row] & MATCHED ? "rgb(91 102 117 / 50%)" : "rgb(91 102 117 / 14%)";
      this.outline(pen, row);
      pen.fill();
    }
  }

  drawDetections(pen) {
    Object.assign(pen, { strokeStyle: INK, lineWidth: 1.2, globalAlpha: 1 });
    pen.setLineDash([]);
    pen.beginPath();
    for (const row of this.rows[this.step][DETECTIONS]) {
      const [x, y] = this.centre(row);
      for (const way of [-3, 3]) {
        pen.moveTo(x - 3, y - way);
        pen.lineTo(x + 3, y + way);
      }
    }
    pen.stroke();
  }

  drawTracks(pen, panel) {
    const { clip } = this;
    pen.textAlign = "center";
    for (const row of this.rows[this.step][panel.layer]) {
      const theirs = clip.flags[row] & MATCHED;
      Object.assign(pen, { strokeStyle: panel.colour, lineWidth: theirs ? 2.6 : 1.1, globalAlpha: theirs ? 1 : 0.8 });
      pen.setLineDash(clip.flags[row] & COASTING ? [4, 3] : []);
      this.outline(pen, row);
      pen.stroke();
      const [x, y] = this.centre(row);
      pen.font = `${theirs ? "bold 12px" : "10px"} ${FONT}`;
      pen.fillStyle = INK;
      const id = String(clip.id[row]);
      pen.fillText(id.length > 4 ? `…${id.slice(-3)}` : id, x, y - 5);
    }
  }

  drawCaption(pen, panel) {
    const id = this.clip.id[this.matched(this.step, panel.layer)];
    const tracked = id === undefined ? "not tracked" : `id ${id}`;
    const detected = this.clip.detected[this.step] ? "detected" : "not detected";
    const text = panel.layer === DETECTIONS ? detected : tracked;
    const labelled = this.matched(this.step, LABELS) !== undefined;
    pen.font = `12px ${FONT}`;
    pen.fillStyle = panel.strip[this.step] || !labelled ? SOFT : ALERT;
    pen.fillText(labelled ? text : "not labelled", 0, SIDE + 28);
  }

  drawRobot(pen) {
    const [x, y] = [this.clip.robot_x[this.step], this.clip.robot_y[this.step]];
    const beyond = Math.max(Math.abs(x), Math.abs(y)) / (this.data.view * 0.92);
    const [left, top] = beyond > 1 ? this.place(x / beyond, y / beyond) : this.place(x, y);
    pen.save();
    pen.translate(left, top);
    pen.rotate(-(beyond > 1 ? Math.atan2(y, x) : this.clip.robot_yaw[this.step]));
    pen.fillStyle = INK;
    pen.fill(new Path2D(beyond > 1 ? "M6 0L-4 4V-4Z" : "M11 0L-7 7L-3 0L-7-7Z"));
    pen.restore();
    Object.assign(pen, { font: `10px ${FONT}`, fillStyle: SOFT, textAlign: x > 0 ? "right" : "left" });
    const text = beyond > 1 ? `robot ${Math.hypot(x, y).toFixed(1)} m` : "robot";
    pen.fillText(text, left + (x > 0 ? -11 : 11), top + 3.5);
  }

  drawStrip(pen, panel) {
    const width = SIDE / panel.strip.length;
    panel.strip.forEach((colour, step) => {
      const frame = this.clip.frame[step];
      const during = frame >= this.event.first && frame <= this.event.last;
      pen.fillStyle = colour ?? "#e3e7ec";
      pen.fillRect(step * width, SIDE + (during ? 4 : 6), width + 0.4, during ? 7 : 3);
    });
    pen.fillStyle = INK;
    pen.fillRect((this.step + 0.5) * width - 0.6, SIDE + 1, 1.2, 13);
    pen.fillStyle = ALERT;
    if (panel.failedStep >= 0) pen.fill(new Path2D(`M${(panel.failedStep + 0.5) * width} ${SIDE + 10}l4 6h-8z`));
  }
}
