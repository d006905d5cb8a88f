// The server's errors speak to programmers, of fields and ids. The app's users have seen neither.

const REWRITES = [
  [/^The library has no video with the id, name or path .*/s, "That video is no longer in the library."],
  [/^This server needs a token.*/, "This library needs a token."],
  [/^The request is not a valid .*/s, "A value is not valid. If you changed the address by hand, check it."],
  [/^.*max_duration_seconds is less than.*/, "The longest length is less than the shortest."],
  [/^header\.size_bytes must be.*/, "The file is empty."],
  [
    /^header\.size_bytes is ([\d,]+), and the limit is ([\d,]+)\./,
    "The file has $1 bytes, and the limit is $2.",
  ],
  [/^The (chunks hold more|upload ended after) .*/, "The file changed while it was being sent."],
  [/^end_seconds must be after start_seconds\./, "The clip must end after it starts."],
  [/ in (set_tags|(filter|header)\.tags)\b/, " among the tags"],
  [/^(set_tags|(filter|header)\.tags) has/, "The list has"],
  [/^header\.name\b/, "The file's name"],
  [/^filter\.min_duration_seconds\b/, "The shortest length"],
  [/^filter\.max_duration_seconds\b/, "The longest length"],
  [/^filter\.recorded_(after|before)\b/, "The day of recording"],
  [/^start_seconds\b/, "The start"],
  [/^matching\b/, "The text in the box"],
  [/add some with 'vidence index FOLDER'/, "add some on the Library page"],
  [/mark some with --unlike/, "mark some with No"],
];

export function inPlainWords(message) {
  return REWRITES.reduce((text, [pattern, plain]) => text.replace(pattern, plain), message);
}
