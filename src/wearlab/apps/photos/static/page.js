// The stage shows the look of the photos that are chosen, and a look carries the photos that made it.
// So no result can appear beside other inputs, whenever it arrives. Names are only ever set as text.

const saved = JSON.parse(document.getElementById("state").textContent);
const clone = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const picture = ({ id }, size) => `pictures/${id}/${size}`;
const query = (name, records) => new URLSearchParams(records.map(({ id }) => [name, id]));
const title = (look) => look.photos.map((photo) => photo.name).join(" in ");

async function ask(method, address, body) {
  const response = await fetch(address, { method, body }).catch(() => {
    throw new Error("The app does not answer. If it has ended, start it again and reload this page.");
  });
  if (response.status >= 500) throw new Error("The app failed at this. Its terminal says why.");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function complain(place, error) {
  const problem = clone("problem");
  problem.querySelector("p").textContent = error.message;
  problem.querySelector("button").onclick = () => problem.remove();
  place.querySelector(".problems").append(problem);
  problem.scrollIntoView({ block: "nearest" });
}

/** Marks the button as busy, and shows any failure in `place`. Unlike a disabled button, it keeps the focus. */
async function working(button, place, work) {
  if (button.ariaBusy === "true") return;
  button.ariaBusy = "true";
  await work().catch((error) => complain(place, error));
  button.ariaBusy = "false";
}

async function download(method, address, name) {
  const href = URL.createObjectURL(await (await ask(method, address)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function sources(photos) {
  return photos.map((photo) => {
    const source = clone("source");
    source.querySelector("img").src = picture(photo, "small");
    source.querySelector("span").textContent = source.title = photo.name;
    return source;
  });
}

/** Before and after. It starts with the whole result in view. */
function slide(frame, slider) {
  slider.oninput = () => {
    frame.style.setProperty("--split", `${slider.value}%`);
    slider.ariaValueText = `${slider.value}% of the original`;
  };
  slider.oninput();
  // A finger scrolls the page instead, and has the slider below.
  frame.onpointerdown = frame.onpointermove = (event) => {
    if (event.pointerType === "touch" || event.buttons !== 1) return;
    frame.setPointerCapture(event.pointerId);
    const { left, width } = frame.getBoundingClientRect();
    slider.value = (100 * (event.clientX - left)) / width;
    slider.oninput();
  };
}

class Shelf {
  photos = [];
  chosen = null;

  constructor(element, room) {
    Object.assign(this, { element, room, role: element.dataset.role, tiles: element.querySelector(".tiles") });
    const input = element.querySelector("input");
    element.querySelector(".add").onclick = () => input.click();
    input.onchange = () => {
      this.upload([...input.files]);
      input.value = "";
    };
  }

  /** The first good file is chosen, unless the user chooses something else while it is read. */
  async upload(files) {
    if (!files.length) return;
    this.element.querySelector(".problems").replaceChildren();
    const tiles = files.map((file) => this.tile(file.name));
    this.wish = files;
    for (const [index, file] of files.entries()) {
      try {
        if (file.size > saved.limit) {
          throw new Error(`${file.name} is past the limit of ${saved.limit / 1e6} MB. Scale it down.`);
        }
        const response = await ask("POST", `photos/${this.role}?${new URLSearchParams({ name: file.name })}`, file);
        const photo = this.add(await response.json(), tiles[index]);
        if (this.wish === files || !this.chosen) this.choose(photo);
        this.room.arrived(photo);
      } catch (error) {
        tiles[index].remove();
        complain(this.element, error);
      }
    }
  }

  tile(name) {
    const tile = clone("tile");
    tile.ariaBusy = "true";
    tile.querySelector(".name").textContent = tile.title = name;
    tile.querySelector(".remove").ariaLabel = `Remove ${name}`;
    this.tiles.append(tile);
    return tile;
  }

  add(record, tile = this.tile(record.name)) {
    const photo = { ...record, tile };
    tile.ariaBusy = "false";
    tile.querySelector("img").src = picture(photo, "small");
    tile.querySelector(".pick").onclick = () => this.choose(photo);
    tile.querySelector(".remove").onclick = () => this.remove(photo);
    this.photos.push(photo);
    return photo;
  }

  choose(photo) {
    Object.assign(this, { chosen: photo, wish: null });
    this.room.update();
    photo.tile.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.room.reveal();
  }

  remove(photo) {
    const kept = this.room.looks.some((look) => look.kept && look.photos.includes(photo));
    if (kept && !confirm(`Remove ${photo.name}, and what you kept of it?`)) return;
    ask("DELETE", `pictures/${photo.id}`).catch((error) => complain(this.element, error));
    this.photos = this.photos.filter((other) => other !== photo);
    if (this.chosen === photo) this.chosen = this.photos.at(-1) ?? null;
    photo.tile.remove();
    this.element.querySelector(".add").focus({ preventScroll: true });
    this.room.forget(photo);
  }
}

class Room {
  looks = []; // Each has `photos`, a `card`, and a `state`: waiting, working, done or failed.

  constructor(panel) {
    this.task = panel.id;
    this.$ = (selector) => panel.querySelector(selector);
    this.shelves = [...panel.querySelectorAll(".shelf")].map((element) => new Shelf(element, this));
    this.rack = this.shelves.at(-1); // Each photo on it makes a look, with those chosen on the other shelves.

    this.$(".start").onclick = () => this.empty[0].element.querySelector("input").click();
    this.$(".examples")?.addEventListener("click", ({ target }) => {
      working(target, this.rack.element, () => this.examples());
    });
    this.$(".archive").onclick = ({ target }) => working(target, this.$(".rail"), () => this.archive());
    this.$(".try-all").onclick = () => this.arrived(...this.rack.photos);
    this.$(".compare").onclick = () => {
      this.$(".only-kept").checked = this.kept.length > 1;
      this.compare();
      this.$("dialog").showModal();
    };
    this.$(".only-kept").onchange = () => this.compare();
    this.$(".close").onclick = () => this.$("dialog").close();
    this.restore();
  }

  get empty() {
    return this.shelves.filter((shelf) => !shelf.chosen);
  }

  get done() {
    return this.looks.filter((look) => look.state === "done");
  }

  get kept() {
    return this.looks.filter((look) => look.kept);
  }

  restore() {
    const photos = this.shelves.flatMap((shelf) =>
      saved.photos.filter(({ role }) => role === shelf.role).map((record) => (shelf.chosen = shelf.add(record))),
    );
    for (const record of saved.looks.filter(({ task }) => task === this.task)) {
      const look = this.request(record.photos.map((id) => photos.find((photo) => photo.id === id)));
      Object.assign(look, record, { photos: look.photos, state: "done" });
    }
    this.choose(this.looks.at(-1)?.photos ?? []);
  }

  async examples() {
    const records = await (await ask("POST", `examples/${this.task}`)).json();
    for (const shelf of this.shelves) {
      for (const record of records.filter(({ role }) => role === shelf.role)) {
        const photo = shelf.photos.find(({ id }) => id === record.id) ?? shelf.add(record);
        shelf.chosen ??= photo;
      }
    }
    this.arrived(...this.rack.photos);
  }

  /** Files that were dropped or pasted go to the shelf under them, or else to the one that needs them most. */
  shelfAt(target) {
    const under = this.shelves.find((shelf) => shelf.element.contains(target));
    return under ?? this.shelves.find((shelf) => !shelf.tiles.querySelector(".tile")) ?? this.rack;
  }

  outfit(photo) {
    return this.shelves.map((shelf) => (shelf === this.rack ? photo : shelf.chosen));
  }

  find(photos) {
    return this.looks.find((look) => look.photos.every((photo, index) => photo === photos[index]));
  }

  request(photos) {
    if (photos.includes(null)) return null;
    if (this.find(photos)) return this.find(photos);
    const look = { photos, state: "waiting", kept: false, card: clone("card") };
    look.card.querySelector(".name").textContent = photos.at(-1).name;
    look.card.title = title(look);
    look.card.querySelector(".pick").onclick = () => {
      this.choose(photos);
      this.reveal();
    };
    this.keeps(look.card, look);
    this.$(".cards").append(look.card);
    this.looks.push(look);
    return look;
  }

  arrived(...photos) {
    for (const photo of photos) if (this.rack.photos.includes(photo)) this.request(this.outfit(photo));
    this.update();
  }

  choose(photos) {
    photos.forEach((chosen, index) => Object.assign(this.shelves[index], { chosen, wish: null }));
    this.update();
  }

  forget(photo) {
    for (const look of this.looks) if (look.photos.includes(photo)) look.card.remove();
    this.looks = this.looks.filter((look) => look.card.isConnected);
    this.update();
  }

  /** One look at a time, and the one on the stage first. */
  async work() {
    const look = [this.shown, ...this.looks].find((look) => look?.state === "waiting");
    if (this.busy || !look) return;
    this.busy = true;
    look.state = "working";
    try {
      const record = await (await ask("POST", `looks/${this.task}?${query("photo", look.photos)}`)).json();
      Object.assign(look, record, { photos: look.photos, state: "done" });
    } catch (error) {
      Object.assign(look, { remark: error.message, state: "failed" });
    }
    this.busy = false;
    this.update();
  }

  keeps(parent, look) {
    const button = parent.querySelector(".keep");
    if (button.matches(".heart")) button.ariaLabel = `Keep ${title(look)}`;
    Object.assign(button, { look, ariaPressed: look.kept });
    button.onclick = () => {
      look.kept = !look.kept;
      ask(look.kept ? "PUT" : "DELETE", `kept/${look.id}`).catch((error) => complain(this.$(".rail"), error));
      this.update();
    };
  }

  archive() {
    const looks = this.kept.length ? this.kept : this.done;
    return download("POST", `archive?${query("look", looks)}`, `wearlab-${this.task}.zip`);
  }

  reveal() {
    if (this.shown) this.$(".view").scrollIntoView({ block: "nearest" });
  }

  update() {
    this.shown = this.request(this.outfit(this.rack.chosen));
    this.work();
    for (const { photos, chosen } of this.shelves) {
      for (const photo of photos) photo.tile.querySelector(".pick").ariaPressed = photo === chosen;
    }
    const missing = this.empty.map((shelf) => shelf.element.dataset);
    this.$(".next").textContent = `Add ${missing.map(({ wanted }) => wanted).join(" and ")}.`;
    this.$(".start").textContent = missing[0]?.start;
    this.$(".welcome").hidden = !missing.length;
    this.$(".try-all").hidden = !this.shown || this.rack.photos.every((photo) => this.find(this.outfit(photo)));
    this.drawStage();
    this.drawRail();
    for (const button of document.querySelectorAll(".keep")) button.ariaPressed = button.look?.kept;
  }

  /** Drawn anew for each look, so that neither the last one's picture nor its slider's position lingers. */
  drawStage() {
    const look = this.shown;
    const view = this.$(".view");
    if (this.drawn?.look === look && this.drawn.state === look?.state) return;
    this.drawn = { look, state: look?.state };
    if (!look) return view.replaceChildren();

    const figure = clone("look");
    const $ = (selector) => figure.querySelector(selector);
    const [original] = look.photos;
    figure.className = look.state;
    $(".frame").style.setProperty("--ratio", original.size[0] / original.size[1]);
    $("figcaption").append(...sources(look.photos));
    Object.assign($(".before img"), { src: picture(original, "large"), alt: `Before: ${original.name}` });
    if (look.state === "done") {
      Object.assign($(".after img"), { src: picture(look, "large"), alt: `After: ${title(look)}` });
      Object.assign($(".remark"), { textContent: look.remark }).classList.toggle("note", !look.changed);
      slide($(".frame"), $("input"));
      this.$(".spoken").textContent = `Ready: ${title(look)}. ${look.remark}`;
      this.keeps(figure, look);
      for (const [index, [suffix, format]] of look.formats.entries()) {
        const button = document.createElement("button");
        Object.assign(button, { textContent: index ? format : `Download ${format}`, ariaLabel: `Download ${format}` });
        button.classList.toggle("primary", !index);
        button.onclick = () =>
          working(button, figure, () => download("GET", `downloads/${look.id}.${suffix}`, `${look.name}.${suffix}`));
        $(".actions").append(button);
      }
    } else if (look.state === "failed") {
      $(".error").textContent = look.remark;
      $(".retry").onclick = () => {
        look.state = "waiting";
        this.update();
      };
    } else {
      $(".busy").textContent = this.$(".spoken").textContent = view.dataset.busy;
    }
    view.replaceChildren(figure);
  }

  drawRail() {
    for (const look of this.looks) {
      const $ = (selector) => look.card.querySelector(selector);
      const source = picture(look.state === "done" ? look : look.photos[0], "small");
      const state = { waiting: "Waiting", working: "Working", failed: "Failed" }[look.state];
      const note = state ?? (look.changed ? "" : "No glasses seen");
      look.card.className = `card ${look.state}`;
      if ($("img").getAttribute("src") !== source) $("img").src = source;
      $(".state").textContent = note;
      $(".pick").ariaLabel = `Show ${title(look)}${note && `: ${note}`}`;
      $(".pick").ariaPressed = look === this.shown;
    }
    this.$(".rail .hint").hidden = this.looks.length > 0;
    this.$(".rail .tools").hidden = !this.done.length;
    this.$(".archive").textContent = this.kept.length ? `Download ${this.kept.length} kept` : "Download all";
  }

  /** The looks, after the original if they all share one. */
  compare() {
    const looks = this.$(".only-kept").checked ? this.kept : this.done;
    const originals = new Set(looks.map((look) => look.photos[0]));
    const column = (record, alt, caption) => {
      const figure = clone("column");
      Object.assign(figure.querySelector("img"), { src: picture(record, "large"), alt, loading: "lazy" });
      figure.querySelector("figcaption").append(...caption);
      if (record.photos) this.keeps(figure, record);
      else figure.querySelector(".keep").remove();
      return figure;
    };
    const shared = originals.size === 1 ? [...originals] : [];
    const caption = ({ photos }) => sources(shared.length ? photos.slice(-1) : photos);
    this.$(".row").replaceChildren(
      ...shared.map((photo) => column(photo, `Before: ${photo.name}`, ["The original"])),
      ...looks.map((look) => column(look, `After: ${title(look)}`, caption(look))),
    );
  }
}

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));
const rooms = new Map(tabs.filter((tab) => panelOf(tab).querySelector(".room")).map((t) => [t, new Room(panelOf(t))]));
let room;

function open(chosen) {
  room = rooms.get(chosen);
  for (const tab of tabs) {
    Object.assign(tab, { ariaSelected: tab === chosen, tabIndex: tab === chosen ? 0 : -1 });
    panelOf(tab).hidden = tab !== chosen;
  }
}

for (const tab of tabs) {
  tab.onclick = () => {
    open(tab);
    history.replaceState(null, "", `?${panelOf(tab).id}`);
  };
  tab.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = step && tabs.at((tabs.indexOf(tab) + step) % tabs.length);
    next?.focus();
    next?.click();
  };
}
open(tabs.find((tab) => location.search === `?${panelOf(tab).id}`) ?? rooms.keys().next().value ?? tabs[0]);

function highlight(shelf) {
  for (const other of room?.shelves ?? []) other.element.classList.toggle("target", other === shelf);
}

document.ondragover = (event) => {
  event.preventDefault(); // Or the browser would leave the page for the file.
  highlight(room?.shelfAt(event.target));
};
document.ondragleave = () => highlight(null);
document.ondragstart = (event) => event.preventDefault(); // A preview would come back as a shrunken upload.
document.ondrop = (event) => {
  event.preventDefault();
  highlight(null);
  room?.shelfAt(event.target).upload([...event.dataTransfer.files]);
};
document.addEventListener("paste", ({ clipboardData }) => {
  room?.shelfAt(document.activeElement).upload([...clipboardData.files]);
});
