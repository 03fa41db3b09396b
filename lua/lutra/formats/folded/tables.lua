-- From the lines of folded stacks to the tables that the model `stacks` takes.
local lutra = require "lutra"

local LINE = lutra.rule {
  { "whole", "{stack:text} {whole:int}", samples = { { "main;step 2 4", stack = "main;step 2" } } },
  { "fraction", "{stack:text} {fraction:float}", samples = { { "main 2.5", fraction = 2.5 } } },
}

-- No name starts with a blank, and Rust's have arrays such as [u8; 2].
local FRAMES = lutra.split { ";", unless_before = " " }

-- The marks that FlameGraph's scripts add to a name.
local FRAME = lutra.rule {
  { "kernel", "{name}_[k]" },
  { "jit", "{name}_[j]" },
  { "inlined", "{name}_[i]" },
  { "unknown", "[unknown]" },
  { "plain", "{name}" },
}

local TWO_COUNTS =
  "%s has two counts on each line, as difffolded.pl writes; give lutra diff the two files that it was made from"

---@param trace lutra.Trace
---@param rows lutra.Table
local function refuse_differences(trace, rows)
  local first = rows:head(100)
  if #first >= 5 and first:value "count(match(sub(stack, -24, -1), ' %d+$'))" == #first then
    lutra.fail(TWO_COUNTS:format(trace.name))
  end
end

---`stack` and `count`, which is an integer unless some line has a fraction.
---@type fun(trace: lutra.Trace): lutra.Table
local lines_of = lutra.cached(function(trace)
  local rows = trace.source:match(LINE)
  refuse_differences(trace, rows)
  local is_sound = "(fraction or whole) >= 0 and (fraction or whole) < 1e18"
  trace:reject(
    rows:where(("not (%s)"):format(is_sound)),
    { kind = "bad_count", message = "lines whose count is negative or too large" }
  )
  rows = rows:where(is_sound)
  if rows:value "count(fraction)" == 0 then
    return rows:select("stack", "count = whole")
  end
  return rows:select("stack", "count = fraction or whole")
end)

---@type fun(trace: lutra.Trace): { frames: lutra.Table, lines: lutra.Table }
local split_lines = lutra.cached(function(trace)
  local frames, lines = lines_of(trace):with("line = row()"):explode("stack", FRAMES)
  return { frames = frames, lines = lines }
end)

---@param texts lutra.Table # `text`
---@return lutra.Table # name, kind
local function functions_in(texts)
  return texts:match("text", FRAME):select(
    "name = if name ~= '' then demangle(name) end",
    "kind = if rule in {'kernel', 'jit'} then rule end"
  )
end

---@type table<string, lutra.Maker>
local tables = {}

function tables.stack_frames(trace)
  return split_lines(trace).frames
    :select("parent = if line == line[row() - 1] then row() - 1 end", "text = raw")
    :per("text", functions_in)
    :drop "text"
end

function tables.sample_events(trace)
  return split_lines(trace).lines:over({}, "frame = sum(items)"):select("frame", "count")
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  return { { "samples", lines_of(trace):value "sum(count) or 0" } }
end

return { tables = tables, models = { "stacks" }, headline = headline }
