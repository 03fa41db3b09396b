-- The tables of a SimGrid trace.
local check = require "lutra.formats.simgrid.check"
local grammar = require "lutra.formats.simgrid.grammar"
local lfs = require "lfs"
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local programs = require "lutra.formats.simgrid.program"
local steps = require "lutra.formats.simgrid.steps"

---@type table<string, lutra.Maker>
local tables = { _files = list.files }

tables._program = programs.read

function tables._faults(trace)
  return check.faults(trace._program --[[@as lutra.Program]])
end

local MARKS = { "^\xef\xbb\xbf", "^\xff\xfe", "^\xfe\xff", "^\x1f\x8b", "^\x28\xb5\x2f\xfd" }

---lutra reads more than replay does.
---@param trace lutra.Trace
---@return lutra.Table[]
local function unplain_files(trace)
  local found = {}
  for _, file in ipairs(trace._files) do
    local path = file.path or trace.path
    local stream <close> = lfs.attributes(path, "mode") == "file" and io.open(path, "rb") or nil
    local head = stream and stream:read(4) or ""
    for _, mark in ipairs(MARKS) do
      found[#found + 1] = head:find(mark)
          and steps.file_finding(
            path,
            "not_plain",
            "replay cannot read a file that is compressed, or has a byte-order mark"
          )
        or nil
    end
  end
  if trace._files[1].path and trace.source:find "\r" then
    found[#found + 1] = steps.file_finding(
      trace.name,
      "not_plain",
      "replay takes the CR of each line for part of the file's name"
    )
  end
  return found
end

---Totals must not pass over a bad line in silence.
function tables._counted(trace)
  if #trace._program.lines:where "severity == 'error'" > 0 then
    steps.report(
      trace,
      trace._faults:where "severity == 'error'",
      "totals may leave out such lines: "
    )
  end
  return trace._program
end

function tables.findings(trace)
  local program = trace._program --[[@as lutra.Program]]
  local more = unplain_files(trace)
  table.move(program.findings, 1, #program.findings, #more + 1, more)
  more[#more + 1] = trace._faults
  return check.findings(program, more, true)
end

function tables.actions(trace)
  local program = trace._counted --[[@as lutra.Program]]
  local said = program.steps:join(program.lines:select("step", "name", "more = flops"), "step")
  return programs
    .all_lines(trace)
    :beside(said, "text")
    :select("rank", "line", "action = name or 'compute'", "flops = flops or more")
end

local TYPES = { sizes = grammar.type_sizes, byte = grammar.BYTE }

-- The bytes of a derived type, or of a line with a fault in its arguments, are unknown.
local SENT = {
  "is_sound = fault ~= 'missing_argument' and fault ~= 'bad_argument'",
  "count = is_sound and (name == 'barrier' and 0 or count or counts)",
  "size = $sizes[type or default or $byte]",
  "bytes = bytes(count * size)",
}

---Each step, with what it sends. An action with no type has that of the rank's latest init.
function tables._sent(trace)
  local program = trace._counted --[[@as lutra.Program]]
  if #program.lines:where("sets_type and sets_type ~= $byte", TYPES) == 0 then
    return program.steps:join(program.lines:ensure("default"):with(SENT, TYPES), "step")
  end
  return program.steps
    :join(program.lines:select("step", "rank", "sets_type"), "step")
    :over("rank", "default = last(sets_type)")
    :per({ "step", "default" }, function(distinct)
      return distinct:join(program.lines, "step"):with(SENT, TYPES)
    end)
end

function tables.messages(trace)
  return trace._sent
    :where("dst >= 0 and dst < $ranks", trace._program.dialect)
    :select("src = rank", "dst", "tag", "bytes")
end

---An `alltoallv` names what it sends to each rank, as no other collective does.
function tables.exchanges(trace)
  local program = trace._counted --[[@as lutra.Program]]
  local calls = trace._sent
    :where("name == 'alltoallv' and count")
    :group({ "src = rank", "action", "size" }, "calls = count()")
  local parts = lutra.builder { "action:int", "dst:int", "count:int" }
  for _, index in calls:group("action"):rows() do
    for dst = 0, program.dialect.ranks - 1 do
      parts:add(index, dst, math.tointeger(tonumber(program.actions[index].words[dst + 2])))
    end
  end
  return calls
    :join(parts:finish():where "count > 0", "action")
    :where("dst")
    :group({ "src", "dst" }, {
      "messages = sum(calls)",
      "bytes = count(not size) == 0 and bytes(sum(calls * count * size))",
    })
    :sort("src", "dst")
end

function tables.collectives(trace)
  return trace._sent
    :where("class == 'collective'")
    :select("rank", "action = name", "bytes", "flops")
end

---A time-independent trace has no times.
function tables.coverage(trace)
  return trace.ranks:select(
    "rank",
    "recorded = actions > 0",
    "cause = if not recorded then 'missing' end"
  )
end

function tables.ranks(trace)
  local program = trace._counted --[[@as lutra.Program]]
  local ranks = lutra.builder { "rank:int" }
  for rank = 0, program.dialect.ranks - 1 do
    ranks:add(rank)
  end
  local others =
    program.lines:select("rank", "count = times", "flops = name == 'compute' and times * flops")
  local done =
    program.computed:concat(others):group("rank", { "actions = sum(count)", "flops = sum(flops)" })
  local sent = trace.messages:group(
    { rank = "src" },
    { "messages = count()", "known = sum(bytes)", "unknown = count(not bytes)" }
  )
  return ranks:finish():join(done, "rank"):join(sent, "rank"):select(
    "rank",
    "actions = actions or 0",
    "flops = flops or 0",
    "messages = messages or 0",
    "bytes_sent = not (unknown > 0) and (known or bytes(0))"
  )
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local ranks, messages, findings = trace.ranks, trace.messages, trace.findings
  local busiest, flops = ranks:sort("-flops"):record(), ranks:value "sum(flops)"
  return {
    { "dialect", trace._program.dialect.old and "old" or "new" },
    { "ranks", #ranks },
    { "actions", ranks:value "sum(actions)" },
    { "messages", #messages },
    messages:value "count(not bytes)" > 0 and { "bytes sent", "unknown" }
      or { "bytes sent", messages:value "sum(bytes) or 0", "bytes" },
    { "collective calls", #trace.collectives },
    { "bytes in collectives", trace.collectives:value "sum(bytes) or 0", "bytes" },
    { "flops", ("%.0f"):format(flops) },
    {
      "imbalance",
      flops > 0
          and ("%.4f (max/mean), at rank %d"):format(busiest.flops * #ranks / flops, busiest.rank)
        or "none",
    },
    { "errors", findings:value "count(severity == 'error')" },
    { "warnings", findings:value "count(severity == 'warning')" },
  }
end

return {
  tables = tables,
  headline = headline,
  -- Making `ranks` finds every problem.
  unchecked = { "actions", "collectives", "coverage", "exchanges", "findings", "messages" },
}
