"use strict";
// A link to a plan unfolds it.
function unfold() {
  let element = document.getElementById(location.hash.slice(1));
  for (; element; element = element.parentElement) {
    if (element.tagName === "DETAILS") element.open = true;
  }
}
addEventListener("hashchange", unfold);
unfold();
