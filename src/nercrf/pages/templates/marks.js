function element(name, className, ...children) {
  const node = document.createElement(name);
  node.className = className;
  node.append(...children);
  return node;
}

// Each part is text, or opens a mark with {colour, inFocus}, or closes the innermost with {label}.
function markedText(parts) {
  const line = element("div", "text");
  line.dir = "auto";
  let current = line;
  for (const part of parts) {
    if (typeof part === "string") {
      current.append(part);
    } else if ("colour" in part) {
      current = current.appendChild(element("mark", part.inFocus ? "focus" : ""));
      current.dir = "auto"; // Or in right-to-left text, its label would move to the next name.
      current.style.setProperty("--colour", part.colour);
    } else {
      if (part.label) current.append(element("bdi", "", part.label));
      current = current.parentNode;
    }
  }
  return line;
}
