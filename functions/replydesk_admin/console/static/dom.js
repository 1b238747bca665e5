// Helpers and constants that several scripts share. Importing this does nothing to the page.
export const NO_ANSWER = "The console did not answer. Try again.";
// A button that appears under the pointer stays disabled this long, so that a double click cannot press it.
export const DOUBLE_CLICK_MS = 1000;

export const byId = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const parseHtml = (text) => new DOMParser().parseFromString(text, "text/html");
export const newElement = (tag, properties) => Object.assign(document.createElement(tag), properties);
