"use strict";
// A link to a plan unfolds it.
function unfold(hash) {
  let element = document.getElementById(hash.slice(1));
  for (; element; element = element.parentElement) {
    if (element.tagName === "DETAILS") element.open = true;
  }
}
addEventListener("hashchange", () => unfold(location.hash));
// A second click on one link changes no hash.
addEventListener("click", (event) => unfold(event.target.closest("a")?.hash ?? ""));
unfold(location.hash);
