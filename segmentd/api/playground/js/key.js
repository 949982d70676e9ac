// The API key, which lasts as long as the tab.

import { $ } from "./dom.js";

const STORED = "segmentd-api-key";
const dialog = $("#key");
const button = $("#change-key");
let key = "";
let asking = null;

try {
  key = sessionStorage.getItem(STORED) ?? "";
} catch {
  // Storage is blocked, so the key lasts only until a reload.
}
button.hidden = !key;
button.addEventListener("click", () => askForKey(false));

export const apiKey = () => key;

/** Resolves to whether a key was entered. Requests that fail together share one dialog. */
export function askForKey(refused) {
  asking ??= new Promise((resolve) => {
    let entered = false;
    $(".error", dialog).textContent = refused ? "The server did not accept that key." : "";
    $("input", dialog).value = "";
    dialog.onsubmit = () => {
      [entered, key] = [true, $("input", dialog).value.trim()];
      sessionStorage.setItem(STORED, key);
    };
    dialog.onclose = () => {
      asking = null;
      resolve(entered);
    };
    button.hidden = false;
    dialog.showModal();
  });
  return asking;
}
