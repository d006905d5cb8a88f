// Waiting, and not asking the server too often.

const REST_MILLISECONDS = 1000;

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Returns a function that runs `action` at once, and while it is being called again and again, once a second.
 * An action that finds the server down is tried again. Other failures wait for the next call.
 */
export function throttled(action, signal) {
  let [isWanted, isRunning] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted && !signal.aborted) {
      isWanted = false;
      await action().catch((error) => (isWanted ||= error.code === "UNAVAILABLE"));
      await pause(REST_MILLISECONDS);
    }
    isRunning = false;
  };
}
