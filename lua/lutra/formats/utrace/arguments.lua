-- How a tracepoint's arguments are written. To read some: `slices:match("payload", arguments:pick { ... })`.
-- Nothing is quoted, and a label, `str`, is the application's own bytes.
return require("lutra").fields { separator = ", ", last = "str" }
