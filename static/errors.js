// The error banner, which reports failed background requests.

const banner = document.getElementById("trouble");

/**
 * Shows the error banner.
 *
 * @param {number} status HTTP status of the response, or 0 if there was no response.
 * @param {string} html Response body. The text of its #cause element, if any, replaces the default message.
 * @param {string} hint Sentence appended to the message.
 */
export function showRequestError(status = 0, html = "", hint = "") {
  const cause = new DOMParser().parseFromString(html, "text/html").getElementById("cause")?.textContent;
  const defaultMessage =
    status && status < 500
      ? "The site did not accept that. You may have been signed out: sign in again in another tab."
      : "The site is not answering. Check your connection, or start the site again if it was stopped.";
  const message = `${cause?.trim() ?? defaultMessage} ${hint}`.trim();
  // Assigning the same text would make screen readers announce it again on each retry.
  if (banner.textContent !== message) banner.textContent = message;
  banner.hidden = false;
}

export function hideRequestError() {
  banner.hidden = true;
}
