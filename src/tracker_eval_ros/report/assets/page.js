"use strict";
// Sorting tables, picking out a tracker in the charts, and reading values off them.

function sortTable(header) {
  const table = header.closest("table");
  const flipped = { ascending: "descending", descending: "ascending" };
  const order = flipped[header.getAttribute("aria-sort")] ?? header.dataset.first;
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
  const numeric = header.classList.contains("number");
  const key = (row) => {
    if (row.classList.contains("unranked")) return undefined;
    const cell = row.cells[header.cellIndex];
    return numeric ? cell.dataset.value : cell.textContent.trim();
  };
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return (numeric ? a - b : a.localeCompare(b)) * (order === "ascending" ? 1 : -1);
  });
  table.tBodies[0].append(...rows);
}

function raiseTracker(button, raised) {
  for (const series of button.closest("section").querySelectorAll("g[data-name]")) {
    const theirs = series.dataset.name === button.dataset.name;
    series.classList.toggle("raised", raised && theirs);
    series.classList.toggle("dimmed", raised && !theirs);
  }
}

function toggleTracker(button) {
  const shown = button.getAttribute("aria-pressed") === "false";
  for (const each of button.closest("article").querySelectorAll("[data-name]")) {
    if (each.dataset.name !== button.dataset.name) continue;
    if (each.matches("button")) each.setAttribute("aria-pressed", shown);
    else each.classList.toggle("hidden", !shown);
  }
  raiseTracker(button, false);
}

function showTip(event) {
  const tip = document.getElementById("tip");
  const text = event.target.dataset?.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const fits = event.clientX + 16 + tip.offsetWidth < innerWidth;
  const left = fits ? event.clientX + 16 : event.clientX - 16 - tip.offsetWidth;
  tip.style.left = `${Math.max(left, 4)}px`;
  tip.style.top = `${Math.min(event.clientY + 12, innerHeight - tip.offsetHeight - 4)}px`;
}

for (const header of document.querySelectorAll("thead th")) {
  header.addEventListener("click", () => sortTable(header));
}
for (const button of document.querySelectorAll(".legend button")) {
  const shown = () => button.getAttribute("aria-pressed") === "true";
  button.addEventListener("pointerenter", () => raiseTracker(button, shown()));
  button.addEventListener("pointerleave", () => raiseTracker(button, false));
  button.addEventListener("click", () => toggleTracker(button));
}
addEventListener("pointermove", showTip);
addEventListener("pointerdown", showTip);
addEventListener("scroll", () => (document.getElementById("tip").hidden = true));
