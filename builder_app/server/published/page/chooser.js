// Takes the files of one input: chosen or dropped, alone or in folders. The shared page and the app
// both load it. Each file is sent at once, so that a person sees what is wrong before a run starts.

const MOST_FILES = 1000;
/** The server's limit and a byte more, which is all it needs to refuse a larger file by name. */
const MOST_BYTES_SENT = 50_000_001;
const SENT_AT_ONCE = 3;
/** As in workspace/many_files.py. */
const CLUTTER = /^(\..*|~\$.*|thumbs\.db|desktop\.ini|__macosx|icon\r)$/is;
const NATURALLY = new Intl.Collator(undefined, { numeric: true });

export class FileChooser {
  /** Each has a `path`, a `size` and an element. One that is chosen here also has its `file`. */
  #items = [];
  #lanes = Array(SENT_AT_ONCE).fill(Promise.resolve());
  #listing = Promise.resolve();
  #notice = "";
  #told;
  #root;
  #options;
  #parts;

  /**
   * `address` takes a file and gives its token. `kept` lists files that the server has already, and
   * `keptNote` says whence. `onChange` gets the value, or null while files are on their way.
   */
  constructor(root, options) {
    this.#root = root;
    this.#options = options;
    this.#parts = this.#build();
    this.#replace((options.kept ?? []).map(({ name, size, value }) => ({ path: name, size, value })));
    this.#draw();
  }

  /** The tokens, with spaces between. Rejects with what a person must mend first. */
  async value() {
    await this.#listing;
    for (const item of this.#items) if (!item.value && !item.isBusy) this.#send(item);
    this.#changed();
    while (this.#isBusy) await Promise.all(this.#lanes);
    const lost = this.#items.find((item) => !item.value);
    if (lost) throw new Error(`${lost.path} could not be sent. Try again, or remove it.`);
    if (this.#items.length && this.#items.every((item) => item.fault))
      throw new Error("Choose a file that can be read.");
    return this.#tokens;
  }

  /** A run uses up its tokens, so the files are sent again for the next. */
  expire() {
    for (const item of this.#items) if (item.file) item.value = "";
  }

  get #isBusy() {
    return this.#items.some((item) => item.isBusy);
  }

  get #tokens() {
    return this.#items.map((item) => item.value).join(" ");
  }

  #build() {
    const { id, name, label, many, describedBy } = this.#options;
    const picker = (more) => {
      const onchange = ({ target }) => {
        const files = [...target.files];
        target.value = ""; // Or choosing the same file again would go unnoticed.
        this.#add(files.map((file) => ({ path: file.webkitRelativePath || file.name, file })));
      };
      return element("input", { type: "file", onchange, ...more });
    };
    const files = picker({ multiple: many, ...(id ? { id } : { ariaLabel: label }) });
    if (describedBy) files.setAttribute("aria-describedby", describedBy);
    const folder = picker({ webkitdirectory: true, ariaLabel: "Choose a folder" });
    const link = (text, input) => element("span", { className: "chooser-link" }, text, input);
    const words = many
      ? ["Drop here, or choose ", link("files", files), " or ", link("a folder", folder)]
      : ["Drop here, or ", link("choose a file", files)];
    const zone = element("div", { className: "chooser-zone" }, element("span", {}, ...words));
    zone.onclick = ({ target }) => target.matches("input") || files.click();
    const parts = {
      files,
      list: element("ul"),
      summary: element("span", { role: "status" }),
      clear: element("button", { type: "button", onclick: () => this.#remove(this.#items) }, "Remove all"),
      encoding: element("select", { onchange: () => this.#readAgain() }),
      field: element("input", { type: "hidden", ...(name && { name }) }),
    };
    parts.encodings = element("label", { className: "chooser-encoding" }, "Encoding", parts.encoding);
    const foot = element("div", { className: "chooser-foot" }, parts.summary, parts.clear);
    this.#root.classList.add("chooser");
    this.#root.replaceChildren(zone, parts.list, parts.encodings, foot, parts.field);
    this.#takeDrops();
    return parts;
  }

  #takeDrops() {
    const root = this.#root;
    root.ondragover = (event) => {
      event.preventDefault();
      root.dataset.over = "";
    };
    root.ondragleave = () => delete root.dataset.over;
    root.ondrop = (event) => {
      event.preventDefault();
      delete root.dataset.over;
      // The browser empties the list as soon as this handler returns.
      const dropped = [...event.dataTransfer.items]
        .filter((item) => item.kind === "file")
        .map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
      this.#listing = filesIn(dropped).then(
        (found) => this.#add(found),
        () => this.#refuse("What was dropped cannot be opened. Choose it instead."),
      );
    };
  }

  #add(found) {
    const isWanted = ({ path }) => {
      const [first, ...inside] = path.split("/");
      return !(inside.length ? inside : [first]).some((name) => CLUTTER.test(name));
    };
    const { many } = this.#options;
    const fresh = (many ? found.filter(isWanted) : found).sort(byPath);
    const paths = new Set(fresh.map(identity));
    const stay = many ? this.#items.filter((item) => item.file && !paths.has(identity(item))) : [];
    if (!fresh.length) return this.#refuse("There is no file in that.");
    if (!many && fresh.length > 1) return this.#refuse(`This takes one file, not ${fresh.length}.`);
    if (stay.length + fresh.length > MOST_FILES)
      return this.#refuse(`This takes at most ${MOST_FILES.toLocaleString("en")} files.`);
    for (const item of fresh) item.size = item.file.size;
    this.#replace([...stay, ...fresh]);
    for (const item of fresh) this.#send(item);
    this.#changed();
  }

  #refuse(notice) {
    this.#notice = notice;
    this.#draw();
  }

  #remove(items) {
    const place = this.#items.indexOf(items[0]);
    this.#replace(this.#items.filter((item) => !items.includes(item)));
    this.#changed();
    const next = this.#items[place] ?? this.#items.at(-1);
    (next?.row.querySelector("button") ?? this.#parts.files).focus();
  }

  #replace(items) {
    for (const item of items) item.row ??= this.#row(item);
    [this.#items, this.#notice] = [items, ""];
    this.#parts.list.replaceChildren(...items.map((item) => item.row));
  }

  #row(item) {
    const remove = { type: "button", ariaLabel: `Remove ${item.path}`, title: "Remove" };
    return element(
      "li",
      {},
      element("bdi", { title: item.path }, item.path),
      element("small", {}, byteSize(item.size)),
      element("button", { ...remove, onclick: () => this.#remove([item]) }, "×"),
      element("p"),
    );
  }

  #readAgain() {
    for (const item of this.#items) if (item.needsEncoding) this.#send(item);
    this.#changed();
  }

  #send(item) {
    const turn = (item.turn = {});
    const isCurrent = () => item.turn === turn && this.#items.includes(item);
    const upload = async () => {
      if (!isCurrent()) return;
      const encoding = this.#parts.encoding.value || this.#options.encoding;
      item.needsEncoding ||= Boolean(this.#parts.encoding.value);
      const reply = await post(this.#options.address, item, encoding ?? "");
      if (!isCurrent()) return;
      Object.assign(item, { value: reply.value, fault: reply.fault, isBusy: false });
      if (reply.encodings) this.#offerEncodings(item, reply.encodings);
      this.#changed();
    };
    Object.assign(item, { value: "", fault: "", isBusy: true });
    this.#lanes.push(this.#lanes.shift().then(upload));
  }

  #offerEncodings(item, encodings) {
    item.needsEncoding = true;
    if (this.#parts.encoding.length) return;
    const options = Object.entries(encodings).map(([id, who]) => new Option(`${who} (${id})`, id));
    this.#parts.encoding.append(new Option("Choose…", ""), ...options);
  }

  #changed() {
    this.#draw();
    const isReady = this.#items.every((item) => item.value);
    const value = isReady ? this.#tokens : null;
    if (value !== this.#told) this.#options.onChange?.((this.#told = value));
  }

  #draw() {
    const [items, parts] = [this.#items, this.#parts];
    for (const { row, isBusy, fault } of items) {
      row.ariaBusy = String(Boolean(isBusy));
      row.lastChild.textContent = fault ?? "";
    }
    parts.summary.textContent = this.#notice || this.#summary();
    parts.summary.className = this.#notice || items.some((item) => item.fault) ? "chooser-fault" : "";
    parts.clear.hidden = items.length < 2;
    parts.encodings.hidden = !items.some((item) => item.needsEncoding);
    // For a form that the browser itself submits.
    const isOnItsWay = this.#isBusy || items.some((item) => item.fault && !item.value);
    parts.field.value = this.#tokens;
    parts.files.setCustomValidity(isOnItsWay ? "Wait until every file has been sent." : "");
  }

  #summary() {
    const items = this.#items;
    const unread = items.filter((item) => item.isBusy).length;
    const bad = items.filter((item) => item.fault).length;
    if (items.length && !items[0].file) return this.#options.keptNote ?? "";
    if (items.length < 2) return unread ? "Reading it…" : "";
    if (unread) return `Reading ${items.length - unread + 1} of ${items.length}…`;
    if (bad) return `${bad} of ${items.length} files cannot be read, and will be left out.`;
    return `${items.length} files, ${byteSize(items.reduce((sum, item) => sum + item.size, 0))}`;
  }
}

async function post(address, { path, file }, encoding) {
  const query = new URLSearchParams({ name: path, encoding });
  const body = file.slice(0, MOST_BYTES_SENT);
  const response = await fetch(`${address}?${query}`, { method: "POST", body }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (response?.ok && reply) return reply;
  const reason = reply?.error?.message ?? reply?.detail;
  return { fault: reason ?? "It could not be sent. It may have changed since it was chosen." };
}

/** It stops just past the limit, since a person may drop a whole disk. */
async function filesIn(entries, found = []) {
  for (const entry of entries) {
    if (found.length > MOST_FILES) break;
    if (entry instanceof File) found.push({ path: entry.name, file: entry });
    else if (entry.isFile)
      found.push({ path: entry.fullPath.slice(1), file: await called(entry, "file") });
    else {
      const reader = entry.createReader();
      for (let some; (some = await called(reader, "readEntries")).length; )
        await filesIn(some.filter(({ name }) => !CLUTTER.test(name)), found);
    }
  }
  return found;
}

const called = (object, method) => new Promise((done, failed) => object[method](done, failed));

const identity = ({ path, file }) => `${path} ${file.size} ${file.lastModified}`;

function byPath(a, b) {
  const [first, second] = [a.path.split("/"), b.path.split("/")];
  const at = first.findIndex((name, index) => name !== second[index]);
  return at < 0 ? 0 : NATURALLY.compare(first[at], second[at] ?? "");
}

function byteSize(size) {
  const [unit, scale] = size < 1e3 ? ["B", 1] : size < 1e6 ? ["kB", 1e3] : ["MB", 1e6];
  return `${Number((size / scale).toFixed(size < 100 * scale ? 1 : 0))} ${unit}`;
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
