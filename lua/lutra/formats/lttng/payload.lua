-- How babeltrace writes a block of fields. To read some: `events:match("payload", payload:pick { ... })`.
return require("lutra").fields {
  separator = ", ",
  sign = " = ",
  quote = '"',
  brackets = true,
  octal = true,
}
