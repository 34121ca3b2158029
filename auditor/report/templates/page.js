"use strict";
// Searches, pages and prints the tables of rows.
// Rows are HTML that was escaped when the page was written. What is typed is only ever compared.

const FIRST_PAGE = 25;  // rows; a table with no more needs no paging
const MOST_PRINTED = 500;  // rows of one table
const ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&#x27;": "'"};

function withCommas(count) {
  return count.toLocaleString("en");
}

// Text in the form in which it is compared.
function folded(text) {
  const typeable = text.replaceAll("≤", "<=").replaceAll("≥", ">=").replaceAll("\u200e", "");
  return typeable.toLowerCase().replace(/\s+/g, " ").trim();
}

function textOf(html) {
  const withoutTags = html.replace(/<\/?span[^>]*>/g, "").replace(/<[^>]*>/g, " ");
  return folded(withoutTags.replace(/&[^;]+;/g, escape => ESCAPES[escape]));
}

// One line of a table, as rows.html writes it.
class Row {
  constructor(html) {
    this.html = html;
  }

  get anchor() {
    return this.html.match(/<tr id="([^"]*)"/)[1];
  }

  // Its number, its id and all its text. They are worked out at the first search.
  get keys() {
    if (!this.knownKeys) {
      const [, number, id] = this.html.match(/<th scope="row">(\d+)(?:<small>id (.*?)<\/small>)?/);
      this.knownKeys = {number, id: id && textOf(id), text: textOf(this.html)};
    }
    return this.knownKeys;
  }
}

// The rows that match, best first, and a remark if the query names more than one.
// A bare "742" may be an id or a row's number. The id comes first, since that is what other records call it.
function search(rows, query) {
  const wanted = folded(query);
  if (!wanted) return {found: rows, remark: ""};
  const labelled = wanted.match(/^(row|id)[ #:=]*(.+)$/);
  const [label, name] = labelled ? labelled.slice(1) : ["", wanted];
  const withId = id => rows.filter(row => row.keys.id === id);
  const numbered = label === "id" ? [] : rows.filter(row => row.keys.number === name.replaceAll(",", ""));
  const containing = rows.filter(row => row.keys.text.includes(wanted));
  const named = label === "id" ? withId(name) : numbered;
  const whole = withId(wanted);  // an id may itself start with "id" or "row"
  const exact = label && wanted.startsWith(`${label} `) ? [...named, ...whole] : [...whole, ...named];
  const isAmbiguous = !label && whole.length > 0 && numbered.some(row => !whole.includes(row));
  const remark = isAmbiguous ? `. First is id ${wanted}, then row ${wanted}` : "";
  return {found: [...new Set([...exact, ...containing])], remark};
}

class Table {
  constructor(box) {
    this.name = box.querySelector("h3").id;
    this.body = box.querySelector("tbody");
    this.status = box.querySelector("[role=status]");
    this.query = box.querySelector("input");
    this.size = box.querySelector("select");
    [this.previous, this.next] = box.querySelectorAll("button");
    const html = this.body.innerHTML + box.querySelector("script").textContent;
    this.rows = html.split("</tr>").slice(0, -1).map(line => new Row(line));

    for (const tool of box.querySelectorAll("[hidden]")) {
      tool.hidden = this.rows.length <= FIRST_PAGE && !tool.contains(this.query);
    }
    this.query.addEventListener("input", () => this.find());
    this.size.addEventListener("change", () => this.turnTo(this.first));
    this.previous.addEventListener("click", () => this.turnTo(this.first - this.pageSize));
    this.next.addEventListener("click", () => this.turnTo(this.first + this.pageSize));
    this.restore();
  }

  get pageSize() {
    return Number(this.size.value);
  }

  // The state is kept in the browser's history, so that Back from a certificate returns to the same rows.
  save() {
    const state = {query: this.query.value, size: this.size.value, first: this.first};
    history.replaceState({...history.state, [this.name]: state}, "");
  }

  restore() {
    const state = history.state?.[this.name] ?? {query: "", size: FIRST_PAGE, first: 0};
    this.query.value = state.query;
    this.size.value = state.size;
    this.matches = search(this.rows, state.query);
    this.showPageOf(state.first);
  }

  find() {
    this.matches = search(this.rows, this.query.value);
    this.turnTo(0);
  }

  turnTo(position) {
    this.showPageOf(position);
    this.save();
  }

  // Show the page that holds the match at this position, or else the nearest page.
  showPageOf(position) {
    const count = this.matches.found.length;
    const nearest = Math.max(0, Math.min(position, count - 1));
    this.first = nearest - nearest % this.pageSize;
    this.draw(this.first, this.pageSize);
    this.previous.ariaDisabled = this.first === 0;  // not `disabled`, which would drop the keyboard's focus
    this.next.ariaDisabled = this.first + this.pageSize >= count;
  }

  draw(first, most) {
    const {found, remark} = this.matches;
    const shown = found.slice(first, first + most);
    this.body.innerHTML = shown.map(row => row.html).join("</tr>");
    const stretch = `${withCommas(first + 1)}–${withCommas(first + shown.length)} of ${withCommas(found.length)}`;
    const query = this.query.value.trim();
    const condition = query ? ` that match “${query}”` : "";
    this.status.textContent = (shown.length ? `Showing ${stretch}` : "No rows") + condition + remark;
  }

  // Paper has no Next, so it gets all the matches. If they are too many, it starts at the page on screen.
  drawForPrint() {
    const first = this.matches.found.length > MOST_PRINTED ? this.first : 0;
    this.draw(first, Math.max(MOST_PRINTED, this.pageSize));
  }

  // Bring the row with this anchor onto the page, if it is one of this table's.
  reveal(anchor) {
    const position = this.rows.findIndex(row => row.anchor === anchor);
    if (position < 0) return;
    this.query.value = "";
    this.matches = search(this.rows, "");
    this.turnTo(position);
  }
}

const tables = [...document.querySelectorAll(".rows")].map(box => new Table(box));

function onEachTable(event, action) {
  window.addEventListener(event, () => tables.forEach(action));
}

onEachTable("beforeprint", table => table.drawForPrint());
onEachTable("afterprint", table => table.showPageOf(table.first));
onEachTable("hashchange", table => table.save());  // a link within the page starts a new entry in the history

// The row is put on the page before the browser follows the link to it.
for (const link of document.querySelectorAll('.pointer a[href*="-row-"][href^="#"]')) {
  link.addEventListener("click", () => tables.forEach(table => table.reveal(link.hash.slice(1))));
}
