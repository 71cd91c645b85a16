// Asks for the token that the server wants.

import { h } from "./dom.js";
import { form, modal } from "./form.js";

export function askForToken(wasRefused) {
  return new Promise((resolve) => {
    // Anything else cannot be sent in a header.
    const pattern = String.raw`\s*[!-~][ -~]*`;
    const field = h("input", {
      type: "password",
      required: true,
      pattern,
      autocomplete: "off",
      autofocus: true,
    });
    const submit = () => {
      dialog.close("given");
      resolve(field.value.trim());
    };
    const dialog = modal(
      "This server needs a token",
      form(
        ".narrow",
        submit,
        h("p.muted", "It is kept until this tab closes, and sent only to this server."),
        h("label.field", "Token", field),
        wasRefused && h("p.problem", { role: "alert" }, "The server refused that token."),
        h("div.actions", h("button.primary", "Sign in")),
      ),
    );
    // Nothing works without one.
    dialog.addEventListener("close", () => dialog.returnValue || resolve(askForToken(false)));
  });
}
