"use strict"
// The data holds users' text. All of it goes into the page as text nodes, apart from a decision's
// `html`, which engram has rendered without any of the decision's own tags.
const { decisions, folders, problems, stopWords } = JSON.parse(document.getElementById("data").textContent)
const byId = new Map(decisions.map((decision) => [decision.id, decision]))
for (const decision of decisions) decision.predecessors = []
for (const decision of decisions) {
  for (const id of decision.successors) byId.get(id).predecessors.push(decision.id)
}

const ROWS_AT_A_TIME = 100
const $ = (id) => document.getElementById(id)
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`
const isInForce = ({ status }) => status !== "superseded" && status !== "retired"

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value)
  for (const child of children.flat()) if (child) node.append(child)
  return node
}
const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children)
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children)

const withCode = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? html("code", {}, part) : part))

// A record's number makes a better link than its id, unless two records have the same number.
const byLabel = Map.groupBy(decisions, ({ label }) => label)
const linkTo = ({ id, label }) => `#${label && byLabel.get(label).length === 1 ? encodeURIComponent(label) : id}`

// The list of decisions, with its search and filters.

let chosenFolder = null
let matches = []
let shownDecision = null

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&" }

function searchable(decision) {
  if (!decision.words) {
    const { id, label, title, topics, paths, forbid, forbidFiles } = decision
    const body = decision.html.replace(/<[^>]*>/g, "").replace(/&\w+;/g, (name) => ENTITIES[name] ?? name)
    const heading = fold([id, label, title].join(" "))
    decision.words = { heading, all: `${heading} ${fold([topics, paths, forbid, forbidFiles, body].join(" "))}` }
  }
  return decision.words
}

/** Return the words to look for. An English ending is cut off, so that "deletions" finds "delete". */
function wordsOf(query) {
  const words = fold(query).split(/\s+/).map((word) => word.replace(/[?,]$/, "")).filter(Boolean)
  const telling = words.filter((word) => !stopWords.includes(word))
  return (telling.length ? telling : words).map((word) => word.replace(/(?<=^[a-z]{4,})(ions?|ing|ies|e[ds]|[esy])$/, ""))
}

function filter() {
  const words = wordsOf($("query").value)
  const [status, topic] = [$("status").value, $("topic").value]
  const inFolder = chosenFolder && new Set(chosenFolder.decisions)
  const hits = (decision, part) => words.filter((word) => searchable(decision)[part].includes(word)).length
  const scored = decisions
    .filter((decision) => !status || decision.status === status)
    .filter((decision) => !topic || decision.topics.includes(topic))
    .filter((decision) => !inFolder || inFolder.has(decision.id))
    .map((decision) => ({ decision, found: hits(decision, "all"), inTitle: hits(decision, "heading") }))
  // If no decision has all the words, those that have the most are shown.
  const most = scored.reduce((best, { found }) => Math.max(best, found), Math.min(1, words.length))
  // Decisions in force come first, then those whose titles match. Otherwise the newest does.
  matches = scored
    .filter(({ found }) => found === most)
    .sort((one, other) => isInForce(other.decision) - isInForce(one.decision) || other.inTitle - one.inTitle)
    .map(({ decision }) => decision)
  const total = count(decisions.length, "decision")
  const share = matches.length === decisions.length ? total : `${matches.length} of ${total}`
  $("count").textContent = matches.length && most < words.length ? `${share}, with only some of the words` : share
  $("folder").hidden = !chosenFolder
  $("folder").textContent = chosenFolder ? `Governing ${chosenFolder.path}/ ✕` : ""
  $("results").replaceChildren()
  showMore()
}

function showMore() {
  const shown = $("results").children.length
  for (const decision of matches.slice(shown, shown + ROWS_AT_A_TIME)) {
    const gist = html("span", { class: "gist" }, withCode(decision.gist))
    const link = html("a", { href: linkTo(decision) }, html("strong", {}, withCode(decision.title)), gist, facts(decision))
    $("results").append(html("li", {}, link))
  }
  $("more").hidden = $("results").children.length === matches.length
  markCurrent($("results"), shownDecision && linkTo(shownDecision))
}

function facts({ status, label, date, topics, forbid, forbidFiles }) {
  const others = [label, date, forbid.length + forbidFiles.length > 0 && "has a rule", topics.join(", ")]
  const spans = others.filter(Boolean).map((text) => html("span", {}, text))
  return html("span", { class: "facts" }, html("span", { class: `status ${status}` }, status), spans)
}

function markCurrent(container, hash) {
  for (const link of container.querySelectorAll("a")) {
    if (link.hash === hash) link.setAttribute("aria-current", "true")
    else link.removeAttribute("aria-current")
  }
}

function addOptions(select, values) {
  const counts = new Map()
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1)
  for (const value of [...counts.keys()].sort()) {
    select.append(html("option", { value }, `${value} (${counts.get(value)})`))
  }
}

// One decision.

function showDecision(decision) {
  const codes = (texts) => texts.map((text) => html("code", {}, text))
  const links = (ids) => ids.map((id) => byId.get(id)).map((other) => html("a", { href: linkTo(other) }, other.title))
  const idle = decision.status === "accepted" ? "" : " (not in force)"
  const rows = [
    ["Replaced by", links(decision.successors)],
    ["Replaces", links(decision.predecessors)],
    ["Contested by", links(decision.rivals)],
    ["Applies to", codes(decision.paths)],
    [`Forbidden code${idle}`, codes(decision.forbid)],
    [`Forbidden files${idle}`, codes(decision.forbidFiles)],
    ["Author", decision.author ? [decision.author] : []],
    ["File", [html("span", { class: "quiet" }, decision.file)]],
  ].filter(([, values]) => values.length)
  const body = html("div", {})
  body.innerHTML = decision.html
  const family = familyOf(decision)
  $("decision").replaceChildren(
    html("a", { class: "back", href: "#decisions" }, "← All decisions"),
    html("h2", {}, withCode(decision.title)),
    facts(decision),
    isInForce(decision) ? "" : html("p", { class: "ended" }, "This decision no longer holds, whatever its text says."),
    html("dl", {}, rows.flatMap(([name, values]) => [html("dt", {}, name), html("dd", {}, values)])),
    body,
  )
  if (family.length > 1) $("decision").append(html("h3", {}, "What replaced what"), picture(family, decision))
  $("decision").scrollTop = 0
  shownDecision = decision
  markCurrent($("results"), linkTo(decision))
  $("results").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" })
}

// The pictures of what replaced what. Each shows one family: the decisions that such links join.

const BOX = { width: 300, height: 50, gap: 12, characters: 34 }
const LANE_WIDTH = 14

function familyOf(decision) {
  const family = new Set([decision])
  for (const member of family) {
    for (const id of [...member.predecessors, ...member.successors]) family.add(byId.get(id))
  }
  return [...family]
}

/** Return the members in an order in which each comes after all those that it replaces. */
function oldestFirst(family) {
  const waiting = new Map(family.map((member) => [member.id, member.predecessors.length]))
  const ready = family.filter((member) => !member.predecessors.length)
  const ordered = []
  while (ready.length) {
    ordered.push(ready.pop())
    for (const id of ordered.at(-1).successors) {
      waiting.set(id, waiting.get(id) - 1)
      if (!waiting.get(id)) ready.push(byId.get(id))
    }
  }
  return ordered
}

/** Draw a family as one column of boxes, which fits a phone. The arrows run in lanes beside it. */
function picture(family, current) {
  const members = oldestFirst(family)
  const tops = new Map(members.map(({ id }, row) => [id, 1 + row * (BOX.height + BOX.gap)]))
  const busyUntil = []
  const [arrows, boxes] = [[], []]
  const right = BOX.width + 1
  for (const { id, title, status, label, date, predecessors } of members) {
    const y = tops.get(id)
    if (predecessors.length) {
      // All the arrows to one decision share the first lane that is free.
      const starts = predecessors.map((older) => tops.get(older) + 35)
      const free = busyUntil.findIndex((end) => end < Math.min(...starts))
      const lane = free < 0 ? busyUntil.length : free
      const x = right + (lane + 1.5) * LANE_WIDTH
      busyUntil[lane] = y + 15
      for (const start of starts) arrows.push(svg("path", { d: `M${right} ${start}H${x}V${y + 15}H${right + 2}m7 -5l-7 5l7 5` }))
    }
    const letters = [...title]
    const short = letters.length > BOX.characters ? `${letters.slice(0, BOX.characters - 1).join("")}…` : title
    const box = svg(
      "a",
      { href: linkTo({ id, label }), class: status },
      svg("title", {}, title),
      svg("rect", { x: 1, y, width: BOX.width, height: BOX.height, rx: 8 }),
      svg("text", { x: 11, y: y + 21 }, short),
      svg("text", { x: 11, y: y + 39, class: "quiet" }, [status, label, date].filter(Boolean).join(" · ")),
    )
    if (id === current?.id) box.setAttribute("aria-current", "true")
    boxes.push(box)
  }
  const size = { width: right + (busyUntil.length + 1) * LANE_WIDTH, height: members.length * (BOX.height + BOX.gap) }
  return html("figure", {}, svg("svg", size, arrows, boxes))
}

function drawHistory(view) {
  const drawn = new Set()
  view.append(html("h2", {}, "What replaced what"))
  const note = view.appendChild(html("p", { class: "quiet" }, "No decision has replaced another."))
  const pictures = view.appendChild(html("div", { class: "pictures" }))
  for (const decision of decisions) {
    if (decision.predecessors.length && !drawn.has(decision)) {
      const family = familyOf(decision)
      for (const member of family) drawn.add(member)
      pictures.append(picture(family))
      note.textContent = "Each arrow leads from a decision to the one that replaced it."
    }
  }
}

// The map of folders.

const subfolders = Map.groupBy(
  folders.slice(1).sort((one, other) => (other.governed > 0) - (one.governed > 0)),
  ({ path }) => path.slice(0, Math.max(0, path.lastIndexOf("/"))),
)

function folderRow(folder) {
  const { path, files, governed } = folder
  const name = `${path.slice(path.lastIndexOf("/") + 1)}/`
  const inside = html("div", { class: "subfolders" })
  let label = html("span", {}, name)
  if (subfolders.has(path)) {
    label = html("button", { type: "button", "aria-expanded": false }, name)
    label.onclick = () => {
      const opens = !inside.children.length
      label.setAttribute("aria-expanded", opens)
      inside.replaceChildren(...(opens ? subfolders.get(path).map(folderRow) : []))
    }
    if (!path.includes("/")) label.onclick()
  }
  const link = governed ? html("a", { href: "#decisions" }, count(folder.decisions.length, "decision")) : html("span", {})
  link.onclick = () => {
    chosenFolder = folder
    for (const id of ["query", "status", "topic"]) $(id).value = ""
    filter()
  }
  const share = `${governed} of ${count(files, "file")}`
  const bar = html("progress", { value: governed, max: files, "aria-label": `${share} governed` })
  return html("div", {}, html("div", { class: "folder" }, label, bar, html("span", { class: "quiet" }, share), link), inside)
}

function drawFolders(view) {
  const { files = 0, governed = 0 } = folders[0] ?? {}
  const summary = `A file is governed if a decision applies to it, as with ${governed.toLocaleString("en")} of ${count(files, "file")} here.`
  const note = html("p", { class: "quiet" }, `${summary} A decision that applies to every file is not counted.`)
  build(view, {}, [html("h2", {}, "Governed folders"), note, (subfolders.get("") ?? []).map(folderRow)])
}

// The address decides what is shown, so each decision and each view has a link.

const pageTitle = document.title
const drawers = { history: drawHistory, folders: drawFolders }

function route() {
  const target = location.hash.slice(1)
  const viewName = Object.hasOwn(drawers, target) ? target : "decisions"
  for (const name of ["decisions", "history", "folders"]) $(`${name}-view`).hidden = name !== viewName
  markCurrent(document.querySelector("nav"), `#${viewName}`)
  const view = $(`${viewName}-view`)
  if (!view.children.length) drawers[viewName](view)

  const decision = byId.get(target) ?? decisions.find(({ label }) => label && encodeURIComponent(label) === target)
  const wasReading = $("decisions-view").classList.contains("reading")
  document.title = decision ? `${decision.title} · ${pageTitle}` : pageTitle
  $("decisions-view").classList.toggle("reading", Boolean(decision))
  if (decision) {
    showDecision(decision)
    $("decision").focus({ preventScroll: true })
    scrollTo(0, 0)
  } else if (viewName === "decisions") {
    const isUnknown = target && target !== viewName
    if (isUnknown) $("decision").replaceChildren(html("p", {}, "The decision that this link names is not on this page."))
    else if (matches.length) showDecision(matches.includes(shownDecision) ? shownDecision : matches[0])
    else $("decision").replaceChildren(html("p", { class: "quiet" }, "No decisions are recorded here."))
    if (wasReading) $("results").querySelector("[aria-current]")?.focus()
  }
}

/** Handle the keys: `/` searches, the arrows move through the list, and Escape goes back to it. */
function onKey(event) {
  const focused = document.activeElement
  const stops = [$("query"), ...$("results").querySelectorAll("a")]
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
  if (event.key === "/" && focused !== $("query") && !event.ctrlKey && !event.metaKey) {
    if (!$("query").offsetParent) {
      history.pushState(null, "", "#decisions")
      route()
    }
    $("query").focus()
  } else if (step && stops.includes(focused)) {
    stops[stops.indexOf(focused) + step]?.focus()
  } else if (event.key === "Enter" && focused === $("query")) {
    stops[1]?.click()
  } else if (event.key === "Escape" && $("decision").contains(focused)) {
    if ($("query").offsetParent) ($("results").querySelector("[aria-current]") ?? $("query")).focus()
    else location.hash = "#decisions"
  } else {
    return
  }
  event.preventDefault()
}

addOptions($("status"), decisions.map(({ status }) => status))
addOptions($("topic"), decisions.flatMap(({ topics }) => topics))
$("topic").hidden = $("topic").options.length === 1
$("problems").hidden = !problems.length
build($("problems").lastElementChild, {}, problems.map((problem) => html("li", {}, problem)))
for (const id of ["query", "status", "topic"]) $(id).oninput = filter
$("folder").onclick = () => {
  chosenFolder = null
  filter()
  $("query").focus()
}
$("more").onclick = () => {
  const shown = $("results").children.length
  showMore()
  $("results").children[shown].firstChild.focus()
}
addEventListener("hashchange", route)
addEventListener("keydown", onKey)
filter()
route()
