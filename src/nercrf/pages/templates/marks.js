function element(name, className, ...children) {
  const node = document.createElement(name);
  node.className = className;
  node.append(...children);
  return node;
}

// Each stretch is [text, hue or null, labels that end here, is in focus].
function markedText(stretches) {
  const line = element("div", "text");
  line.dir = "auto";
  for (const [text, hue, labels, inFocus] of stretches) {
    if (hue === null) {
      line.append(text);
      continue;
    }
    const mark = element("mark", inFocus ? "focus" : "", text, ...labels.map((label) => element("bdi", "", label)));
    mark.style.setProperty("--hue", hue);
    line.append(mark);
  }
  return line;
}
