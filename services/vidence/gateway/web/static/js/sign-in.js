import { send } from "./api.js";
import { tellOtherWindows } from "./session.js";

document.querySelector("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = document.querySelector("input").value.trim();
  try {
    if (!/^[!-~]+$/.test(token)) throw new Error("A token has no spaces or accented letters.");
    await send("/api/session", { method: "POST", headers: { authorization: `Bearer ${token}` } });
    tellOtherWindows();
    location.reload();
  } catch (error) {
    document.querySelector(".problem").textContent = error.message;
  }
});
