"use strict";
// Rows are HTML that was escaped when the page was written. What is typed is only ever compared.
for (const box of document.querySelectorAll(".rows")) {
  const [body, status, search, size] = ["tbody", "[role=status]", "input", "select"].map(s => box.querySelector(s));
  const [previous, next] = box.querySelectorAll("button");
  const rows = (body.innerHTML + box.querySelector("script").textContent).split("</tr>").slice(0, -1);
  const signs = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&#x27;": "'"};
  const fold = text => text.toLowerCase().replaceAll("≤", "<=").replaceAll("≥", ">=").replaceAll("\u200e", "");
  const textOf = row => fold(row.replace(/<[^>]*>/g, " ").replace(/&[^;]+;/g, sign => signs[sign])).replace(/\s+/g, " ");
  const count = n => n.toLocaleString("en");
  let texts, found = rows, first = 0;

  const show = start => {
    first = start;
    const end = Math.min(first + +size.value, found.length);
    body.innerHTML = found.slice(first, end).join("</tr>");
    const wanted = found === rows ? "" : ` that match “${search.value.trim()}”`;
    status.textContent = (end ? `Rows ${count(first + 1)}–${count(end)} of ${count(found.length)}` : "No rows") + wanted;
    previous.ariaDisabled = !first;  // not `disabled`, which would drop the keyboard's focus
    next.ariaDisabled = end === found.length;
  };
  search.addEventListener("input", () => {
    const wanted = fold(search.value).trim().replace(/\s+/g, " ");
    texts ??= rows.map(textOf);
    const named = new Set(rows.filter((_, i) => texts[i].startsWith(` ${wanted} `)));  // a row's number comes first
    found = wanted ? [...named, ...rows.filter((row, i) => texts[i].includes(wanted) && !named.has(row))] : rows;
    show(0);
  });
  size.addEventListener("change", () => show(0));
  previous.addEventListener("click", () => first && show(first - size.value));
  next.addEventListener("click", () => first + +size.value < found.length && show(first + +size.value));
  for (const tool of box.querySelectorAll("[hidden]")) tool.hidden = rows.length <= 25 && !tool.contains(search);
  show(0);
}
