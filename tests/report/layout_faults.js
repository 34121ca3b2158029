// What a reader would call broken in the layout of the page, as a list of sentences.
() => {
  const faults = [];
  const SLACK = 1;  // pixels
  const NUMBER = /(?<![\w/-])-?\d[\d,.]*(e[-+]\d+|-\d\d-\d\d)?(?![\w/])/g;

  function boxesOf(node, start, end) {
    const range = document.createRange();
    range.setStart(node, start);
    range.setEnd(node, end);
    return [...range.getClientRects()].filter(box => box.width > 0);
  }

  function checkText(node) {
    for (const match of node.data.matchAll(NUMBER)) {
      const boxes = boxesOf(node, match.index, match.index + match[0].length);
      if (boxes.some(box => box.top > boxes[0].top + SLACK)) faults.push(`${match[0]} wraps`);
    }
    const room = node.parentElement.closest("td, th, figure, body").getBoundingClientRect();
    const sticksOut = box => box.left < room.left - SLACK || box.right > room.right + SLACK;
    if (node.data.trim() && boxesOf(node, 0, node.length).some(sticksOut)) faults.push(`${node.data} sticks out`);
  }

  function checkLabels(picture) {
    const labels = [...picture.querySelectorAll("text")];
    for (const [position, first] of labels.entries()) {
      for (const second of labels.slice(position + 1)) {
        const a = first.getBoundingClientRect();
        const b = second.getBoundingClientRect();
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 0 && down > SLACK) faults.push(`${first.textContent} overprints ${second.textContent}`);
      }
    }
  }

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) checkText(texts.currentNode);
  document.querySelectorAll("svg").forEach(checkLabels);
  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push(`the page is ${page.scrollWidth} pixels wide`);
  return faults;
}
