const field = (id) => document.getElementById(id);
let { reply, colours } = history.state ?? { reply: null, colours: null };
let latest = 0;

function show() {
  const threshold = Number(field("threshold").value);
  field("shown-threshold").value = threshold.toFixed(2);
  history.replaceState({ reply, colours, threshold, text: field("text").value }, "");
  field("rows").replaceChildren();
  field("result").replaceChildren();
  field("table").hidden = true;
  if (!reply) return;
  const characters = Array.from(reply.text); // Offsets count code points, and strings count UTF-16 units.
  const kept = reply.entities.filter((entity) => Number(entity.score.toFixed(2)) >= threshold); // As it is shown.
  const stretches = [];
  let position = 0;
  for (const entity of kept) {
    stretches.push([characters.slice(position, entity.start).join(""), null]);
    stretches.push([entity.text, colours[entity.label], [`${entity.label} ${entity.score.toFixed(2)}`], true]);
    position = entity.end;
    const cells = [entity.label, entity.score.toFixed(2)].map((value) => element("td", "", value));
    const offsets = [entity.start, entity.end].map((value) => element("td", "extra", value));
    field("rows").append(element("tr", "", element("th", "", element("bdi", "", entity.text)), ...cells, ...offsets));
  }
  stretches.push([characters.slice(position).join(""), null]);
  field("result").append(markedText(stretches));
  field("table").hidden = !kept.length;
  say(`${kept.length} of ${reply.entities.length} entities shown`);
}

function say(message, className = "") {
  Object.assign(field("status"), { textContent: message, className });
}

field("threshold").addEventListener("input", show);
field("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const own = ++latest;
  reply = null;
  show();
  say("Working…");
  try {
    const answer = await ask("POST", "predict", JSON.stringify({ text: field("text").value }));
    colours ??= (await ask("GET", "info")).colours;
    if (own !== latest) return;
    reply = answer;
    show();
  } catch (error) {
    if (own === latest) say(`Error: ${error.message}`, "error");
  }
});
addEventListener("pagehide", show);
if (history.state) {
  field("text").value = history.state.text;
  field("threshold").value = history.state.threshold;
}
show();
