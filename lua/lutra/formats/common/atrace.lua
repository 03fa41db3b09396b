-- The text of markers, as atrace and each release of hitrace write it, with FFRT's steps among them.
local lutra = require "lutra"

local atrace = {}

-- trace-cmd and the hitrace converter put the writing function, or its address, before the text.
local WRITER = lutra.rule {
  "{?tracing_mark_write: ?}{?0x{_:[%w]}: ?}{text:rest}",
  samples = {
    { "0xffff00000819ff24s: E|5", text = "E|5" },
    { "tracing_mark_write: E", text = "E" },
  },
}

local HITRACE = "|{pid:id}|H:{?[{_:[%x,]}]#?}{name:text}" -- a call chain's id is not part of the name
local ATRACE = "|{pid:id}|{name:text}"
local LEVEL = "|{level:[DICM]1}{tags:[%d]2+}" -- from 6.0
local CHROME_ID = "|{id:int}|{args:text}|{category}"
local ARGS = "{?|{args:rest}?}"

-- A name may hold "|" and blanks. A rule takes the shortest name after which the rest fits, so a name ends at the
-- first level, and the last number is the id or the value. Up to hitrace 5.0 a blank stands before that number.
local MARKER = lutra.rule {
  {
    "B",
    "B" .. HITRACE .. "{?" .. LEVEL .. ARGS .. "?}",
    samples = {
      { "B|5|H:load page ", name = "load page" },
      { "B|5|H:[a1,2,0]#a|b|M62|k=v", name = "a|b", level = "M", tags = "62", args = "k=v" },
    },
  },
  { "B", "B" .. ATRACE, samples = { { "B|5|frame|I62", name = "frame|I62" } } },
  {
    "E",
    "E{?|{?{pid:id}?}{?|{?{_:[DICM]1}{_:[%d]2+}?}?}?}",
    samples = { "E", "E|5", "E|5|", { "E|5|I62", name = false } },
  },
  {
    "F",
    "F" .. HITRACE .. "{_:[| ]1}{id:int}{?" .. LEVEL .. ARGS .. "?}",
    samples = { { "F|5|H:fetch url 3", name = "fetch url", id = 3 }, { "F|5|H:R|7|I13", id = 7 } },
  },
  { "F", "F" .. ATRACE .. "|{id:int}", samples = { "F|5|fetch|3" } },
  {
    "S",
    "S" .. HITRACE .. "{_:[| ]1}{id:int}{?" .. LEVEL .. "{?|{category}" .. ARGS .. "?}?}",
    samples = { { "S|5|H:fetch url|4|I62|net|k=v", id = 4, category = "net", args = "k=v" } },
  },
  { "S", "S" .. ATRACE .. "|{id:int}", samples = { "S|5|fetch|3" } },
  {
    "C",
    "C" .. HITRACE .. "{_:[| ]1}{value:[%d.eE+-]}{?" .. LEVEL .. ARGS .. "?}",
    samples = { { "C|5|H:free mem 64", value = "64" }, { "C|5|H:a|b|5|I38", name = "a|b" } },
  },
  { "C", "C" .. ATRACE .. "|{value:[%d.eE+-]}", samples = { { "C|5|queued|-2", value = "-2" } } },
  { "I", "I" .. ATRACE, samples = { "I|5|tap" } },
  { "N", "N|{pid:id}|{track}|{name:text}", samples = { { "N|5|input|key", track = "input" } } },
  { "G", "G|{pid:id}|{track}|{name:text}|{id:int}", samples = { "G|5|net|get|4" } },
  {
    "H",
    "H|{pid:id}|{track}|{?{name:text}|?}{id:int}",
    samples = { "H|5|net|4", "H|5|net|get|4" },
  },
  -- Some drivers name the slice that ends, and Chrome adds arguments and a category.
  { "E", "E|{?{pid:id}?}|{name:text}", samples = { { "E|5|commit", name = "commit" } } },
  { "C", "C" .. ATRACE .. "|{value:[%d.eE+-]}|{category}", samples = { "C|5|queued|7|net" } },
  { "S", "S" .. ATRACE .. CHROME_ID, samples = { { "S|5|get|3|k=v|net", id = 3, args = "k=v" } } },
  { "F", "F" .. ATRACE .. CHROME_ID, samples = { { "F|5|get|3||net", category = "net" } } },
  { "wrapped", "tracing_mark_write:{_:rest}" },
  { "wrapped", "0x{_:[%w]}:{_:rest}" },
  { "damaged", "{_:[BEFSCINGH]1}|{_:rest}", samples = { "S|5|no id" } },
  { "note", "{name:rest}", samples = { "trace_event_clock_sync: parent_ts=2500.814941" } },
}

---@param steps string[][] # each a step's name, its marker's letter, and a rule for the marker's name
---@return lutra.Rule
local function step_rule(steps)
  local spec = { by = "phase" } ---@type lutra.RuleSpec
  for index, step in ipairs(steps) do
    spec[index] = { step[1], step[3], when = step[2] }
  end
  return lutra.rule(spec)
end

---A program's own async slice may be called "R" or "F" too. Unlike FFRT's markers, it has a begin.
---@param rows lutra.Table
---@param step lutra.Rule
---@return lutra.Table
local function without_false_steps(rows, step)
  local begins =
    rows:where("phase == 'S'"):select("phase = 'F'", "name"):match("name", step):where "rule"
  if #begins == 0 then
    return rows
  end
  return rows
    :pair({ by = { "pid", "name", "id" }, open = "phase == 'S'", close = "phase == 'F'" })
    :with "step = if not mate then step end"
end

---@param written lutra.Table # with `text`
---@return lutra.Table # with each marker's `phase`, and its other fields
function atrace.parsed(written)
  local rows = written:match("text", MARKER)
  if rows:value "count(rule == 'wrapped')" > 0 then
    rows = written:match("text", WRITER):match("text", MARKER)
  end
  return rows:rename { phase = "rule" }
end

---@param trace lutra.Trace
---@param written lutra.Table # ts, tid and text, in order of time
---@param steps string[][] # the markers that are steps of FFRT's tasks
---@return lutra.Table # `markers`, as the models markers and ffrt take it
function atrace.markers(trace, written, steps)
  local step = step_rule(steps)
  local rows = atrace.parsed(written):match("name", step):rename { step = "rule" }
  trace:report {
    kind = "unreadable_marker",
    message = "markers left out because they lack a field",
    rows = rows:where "phase == 'damaged'",
  }
  -- Android's async slices do not nest, and some programs begin one again while it is open.
  local begins = rows:where("phase == 'S'"):select "nests = match(text, '^S|%d+|H:') ~= nil"
  return without_false_steps(rows:beside(begins, "phase == 'S'"), step):select {
    "ts",
    "tid",
    "pid",
    "phase",
    "name",
    "id",
    "value",
    "track",
    "category",
    "level",
    "tags",
    "args",
    "step",
    "gid",
    "label",
    "reason",
    "text",
    "nests",
  }
end

return atrace
