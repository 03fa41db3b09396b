local lutra = require "lutra"

local LINE = lutra.rule {
  { "whole", "{stack:text} {whole:int}", samples = { { "main;step 2 4", stack = "main;step 2" } } },
  { "fraction", "{stack:text} {fraction:float}", samples = { { "main 2.5", fraction = 2.5 } } },
}

-- No name starts with a blank, and Rust's have arrays such as [u8; 2].
local FRAMES = lutra.split { ";", unless_before = " " }

-- The marks that stackcollapse-perf.pl adds: kernel, JIT, inlined, and waker.
local FRAME = lutra.rule {
  { "kernel", "{name}_[k]" },
  { "jit", "{name}_[j]" },
  { "inlined", "{name}_[i]" },
  { "unknown", "[unknown]" },
  { "plain", "{name}" },
}

---@type table<string, lutra.Maker>
local tables = {}

---@type fun(trace: lutra.Trace): lutra.Table
local lines_of = lutra.cached(function(trace)
  local rows = trace.source:match(LINE)
  trace:reject(
    rows:where "(fraction or whole) < 0",
    { kind = "negative_count", message = "lines with a negative count" }
  )
  rows = rows:where "(fraction or whole) >= 0"
  if rows:value "count(fraction)" == 0 then
    return rows:select("stack", "count = whole")
  end
  return rows:select("stack", "count = fraction or whole")
end)

---@type fun(trace: lutra.Trace): { frames: lutra.Table, lines: lutra.Table }
local cut = lutra.cached(function(trace)
  local frames, lines = lines_of(trace):with("line = row()"):explode("stack", FRAMES)
  return { frames = frames, lines = lines }
end)

function tables.stack_frames(trace)
  return cut(trace).frames
    :select("parent = if line == line[row() - 1] then row() - 1 end", "text = raw")
    :per("text", function(texts)
      return texts
        :match("text", FRAME)
        :select("name", "kind = if rule in {'kernel', 'jit'} then rule end")
    end)
    :drop "text"
end

function tables.sample_events(trace)
  return cut(trace).lines:over({}, "frame = sum(items)"):select("frame", "count")
end

return { tables = tables, models = { "stacks" } }
