// What each outcome of the quiz is called, and whether it was right.

export const OUTCOMES = {
  OUTCOME_UNSPECIFIED: ["Skipped", "quiet"],
  OUTCOME_DETECTED: ["Rightly found", "right"],
  OUTCOME_REJECTED: ["Rightly rejected", "right"],
  OUTCOME_FALSE_ALARM: ["False alarm", "wrong"],
  OUTCOME_MISSED: ["Missed", "wrong"],
  OUTCOME_SAID_YES: ["Taught as yes", "quiet"],
  OUTCOME_SAID_NO: ["Taught as no", "quiet"],
};
