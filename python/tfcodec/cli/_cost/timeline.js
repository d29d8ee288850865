// Draws a step's executions on a canvas. After each bar, a search skips to the first that reaches a
// further pixel, so a frame costs the same for a thousand executions and for millions.
"use strict";
function drawTimeline(data, { names, describe, duration, timeUnit }) {
  const [ROW, HEADING, AXIS] = [15, 17, 18]; // Heights in pixels.
  // Deeper levels share a lane's last row, and further lanes the last lane.
  const [LEVELS, LANES] = [12, 64];
  const [PLAIN, CRITICAL] = [["#8fb4dc", "#a9c6e6"], ["#e0683c", "#ee8f69"]];

  const unpack = (name, Kind) => {
    const text = atob(data[name]);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    return new Kind(bytes.buffer);
  };
  const [nodes, lanes, levels] = ["node", "lane", "level"].map((name) => unpack(name, Uint32Array));
  const [starts, lengths] = [unpack("start", Float64Array), unpack("duration", Float32Array)];
  const critical = unpack("critical", Uint8Array);

  // Each group has a heading, and rows of executions in order of their starts.
  const groups = new Map([[-1, { name: "critical path", rows: [[]] }]]);
  for (let index = 0; index < nodes.length; index++) {
    const isOther = !groups.has(lanes[index]) && groups.size > LANES;
    const key = isOther ? -2 : lanes[index];
    if (!groups.has(key)) groups.set(key, { name: isOther ? "other lanes" : data.lanes[key], rows: [] });
    (groups.get(key).rows[Math.min(levels[index], LEVELS - 1)] ??= []).push(index);
    if (critical[index]) groups.get(-1).rows[0].push(index);
  }
  if (!groups.get(-1).rows[0].length) groups.delete(-1);
  const [headings, rows] = [[], []];
  let height = AXIS;
  for (const [key, group] of groups) {
    headings.push({ name: group.name, top: height });
    height += HEADING;
    for (const bars of group.rows.filter(Boolean)) {
      if (key < 0) bars.sort((first, second) => starts[first] - starts[second]);
      let end = 0;
      const reach = Float64Array.from(bars, (bar) => (end = Math.max(end, starts[bar] + lengths[bar])));
      rows.push({ bars, reach, top: height });
      height += ROW;
    }
  }

  // The first of a row's bars, from `low` on, that ends after `time`.
  function reaching({ reach }, time, low = 0) {
    for (let high = reach.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (reach[middle] > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  const canvas = document.querySelector("#timeline canvas");
  const pen = canvas.getContext("2d");
  const whole = data.end || 1;
  let [from, span, isDue] = [0, whole, false];
  canvas.style.height = `${height}px`;

  function drawAxis(width) {
    const power = 10 ** Math.floor(Math.log10(span / 8));
    const gap = power * [1, 2, 5, 10].find((factor) => span / (power * factor) <= width / 90 || factor === 10);
    const unit = timeUnit(from + span);
    const digits = Math.max(0, -Math.floor(Math.log10(gap / unit.factor) + 1e-9));
    for (let tick = Math.ceil(from / gap); tick * gap < from + span; tick++) {
      const left = Math.round(((tick * gap - from) / span) * width);
      pen.fillStyle = "#e6eaef";
      pen.fillRect(left, 0, 1, height);
      pen.fillStyle = "#566273";
      pen.fillText(`${((tick * gap) / unit.factor).toFixed(digits)} ${unit.name}`, left + 3, 12);
    }
  }

  function drawRow(row, width) {
    const pixel = span / width;
    let drawn = 0;
    for (let index = reaching(row, from - pixel); index < row.bars.length; drawn++) {
      const bar = row.bars[index];
      const left = Math.max(0, (starts[bar] - from) / pixel);
      if (left >= width) break;
      const right = Math.min(width, Math.max(left + 1, (starts[bar] + lengths[bar] - from) / pixel));
      pen.fillStyle = (critical[bar] ? CRITICAL : PLAIN)[index % 2];
      pen.fillRect(left, row.top, right - left, ROW - 1);
      const letters = Math.floor((right - left - 6) / 6.5);
      if (letters > 3) {
        const name = names[nodes[bar]];
        pen.fillStyle = "#1d2733";
        pen.fillText(name.length > letters ? `…${name.slice(1 - letters)}` : name, left + 3, row.top + 11, right - left - 6);
      }
      if (right >= width) return drawn + 1;
      index = reaching(row, from + right * pixel, index + 1);
    }
    return drawn;
  }

  function draw() {
    isDue = false;
    const [width, ratio] = [canvas.clientWidth || 1, Math.min(devicePixelRatio, 2)];
    [canvas.width, canvas.height] = [width * ratio, height * ratio];
    pen.scale(ratio, ratio);
    pen.font = "11px system-ui, sans-serif";
    drawAxis(width);
    pen.fillStyle = "#566273";
    for (const { name, top } of headings) pen.fillText(name, 3, top + 13);
    canvas.dataset.bars = rows.reduce((sum, row) => sum + drawRow(row, width), 0);
    canvas.dataset.span = span;
  }

  function show(start, length) {
    span = length;
    from = Math.max(0, Math.min(start, whole - span));
    if (!isDue) requestAnimationFrame(draw);
    isDue = true;
  }

  function point({ offsetX, offsetY }) {
    const pixel = span / canvas.clientWidth;
    const time = from + offsetX * pixel;
    const row = rows.find(({ top }) => offsetY >= top && offsetY < top + ROW);
    const bar = row?.bars[reaching(row, time - pixel)];
    const text = () =>
      `${duration(lengths[bar])} from ${duration(starts[bar])}${critical[bar] ? ", on the critical path" : ""}: ${describe(nodes[bar])}`;
    document.getElementById("pointed").textContent = starts[bar] <= time + pixel ? text() : "\u00a0";
  }

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const at = event.offsetX / canvas.clientWidth;
    const length = Math.max(whole / 1e9, 0.01, Math.min(whole, span * 1.003 ** event.deltaY));
    show(from + at * (span - length), length);
  }, { passive: false });
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) =>
    event.buttons ? show(from - (event.movementX * span) / canvas.clientWidth, span) : point(event);
  canvas.ondblclick = () => show(0, whole);
  addEventListener("resize", () => show(from, span));
  draw();
}
