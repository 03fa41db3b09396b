-- The tables of a SimGrid trace.
local check = require "lutra.formats.simgrid.check"
local findings = require "lutra.formats.simgrid.findings"
local grammar = require "lutra.formats.simgrid.grammar"
local lfs = require "lfs"
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local programs = require "lutra.formats.simgrid.program"

---@type table<string, lutra.Maker>
local tables = {}

---The findings in single lines.
---@type fun(trace: lutra.Trace): lutra.Table
local faults_of = lutra.cached(function(trace)
  return check.faults(programs.read(trace))
end)

-- Byte-order marks, and the magic numbers of gzip, zstd and xz.
local MARKS =
  { "^\xef\xbb\xbf", "^\xff\xfe", "^\xfe\xff", "^\x1f\x8b", "^\x28\xb5\x2f\xfd", "^\xfd7zX" }

---@param path string
---@return boolean # whether it starts with none of the MARKS
local function is_plain(path)
  if lfs.attributes(path, "mode") ~= "file" then
    return true
  end
  local stream <close> = io.open(path, "rb")
  local head = stream and stream:read(4)
  for _, mark in ipairs(MARKS) do
    if head and head:find(mark) then
      return false
    end
  end
  return true
end

local NOT_PLAIN = "replay cannot read a file that is compressed, or has a byte-order mark"
local LIST_WITH_CR = "replay takes the CR of each line for part of the file's name"

---@param trace lutra.Trace
---@return lutra.Table[] # a finding for each file that lutra can read and replay cannot
local function unreplayable_files(trace)
  local files, found = list.files(trace), {}
  for _, file in ipairs(files) do
    local path = file.path or trace.path
    if not is_plain(path) then
      table.insert(found, findings.of_file(path, "not_plain", NOT_PLAIN))
    end
  end
  if files[1].path and trace.source:find "\r" then
    table.insert(found, findings.of_file(trace.name, "not_plain", LIST_WITH_CR))
  end
  return found
end

---The program, for tables that add its lines up. It warns of bad lines, which the totals would pass over.
---@type fun(trace: lutra.Trace): lutra.Program
local program_to_count = lutra.cached(function(trace)
  local program = programs.read(trace)
  if #program.lines:where "severity == 'error'" > 0 then
    findings.report(
      trace,
      faults_of(trace):where "severity == 'error'",
      "totals may leave out such lines: "
    )
  end
  return program
end)

function tables.findings(trace)
  local program = programs.read(trace)
  local more = unreplayable_files(trace)
  table.move(program.findings, 1, #program.findings, #more + 1, more)
  table.insert(more, faults_of(trace))
  return check.findings(program, more, true)
end

function tables.actions(trace)
  local program = program_to_count(trace)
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
  "count = if not is_sound then nil elseif name == 'barrier' then 0 else count or counts end",
  "size = $sizes[type or default or $byte]",
  "bytes = bytes(count * size)",
}

---Each step, with what it sends. An action with no type has that of the rank's latest init.
---@type fun(trace: lutra.Trace): lutra.Table
local sent_by_step = lutra.cached(function(trace)
  local program = program_to_count(trace)
  if #program.lines:where("sets_type and sets_type ~= $byte", TYPES) == 0 then
    return program.steps:join(program.lines:ensure("default"):with(SENT, TYPES), "step")
  end
  return program.steps
    :join(program.lines:select("step", "rank", "sets_type"), "step")
    :over("rank", "default = last(sets_type)")
    :per({ "step", "default" }, function(distinct)
      return distinct:join(program.lines, "step"):with(SENT, TYPES)
    end)
end)

function tables.messages(trace)
  return sent_by_step(trace)
    :where("dst >= 0 and dst < $ranks", programs.read(trace).dialect)
    :select("src = rank", "dst", "tag", "bytes")
end

---An `alltoallv` names what it sends to each rank, as no other collective does. Ranks that make the same calls share a
---`pattern`, since a row for each pair of ranks may be too many.
---@type fun(trace: lutra.Trace): lutra.Table
local alltoallv_calls = lutra.cached(function(trace)
  local calls = sent_by_step(trace)
    :where("name == 'alltoallv' and count")
    :group({ "src = rank", "action", "size" }, "calls = count()")
    :sort("src", "action", "size")
  local described =
    calls:group("src", "all = concat(action .. ' ' .. (tostring(size) or '') .. ' ' .. calls, ',')")
  local numbered = described:per("all", function(distinct)
    return distinct:select "pattern = row()"
  end)
  return calls:join(numbered:drop "all", "src")
end)

function tables.exchange_senders(trace)
  return alltoallv_calls(trace):group { "src", "pattern" }
end

function tables.exchange_patterns(trace)
  local program = program_to_count(trace)
  local calls = alltoallv_calls(trace):distinct { "pattern", "action", "size" }
  local parts = lutra.builder { "action:int", "dst:int", "count:int" }
  for _, index in calls:group("action"):rows() do
    for dst = 0, program.dialect.ranks - 1 do
      parts:add(index, dst, math.tointeger(tonumber(program.actions[index].words[dst + 2])))
    end
  end
  return calls
    :join(parts:finish():where "count > 0", "action")
    :where("dst")
    :group({ "pattern", "dst" }, {
      "messages = sum(calls)",
      "bytes = if count(not size) == 0 then bytes(sum(calls * count * size)) end",
    })
    :sort("pattern", "dst")
end

function tables.exchanges(trace)
  return trace.exchange_senders:join(trace.exchange_patterns, "pattern"):where("dst"):drop "pattern"
end

function tables.collectives(trace)
  return sent_by_step(trace)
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
  local program = program_to_count(trace)
  local ranks = lutra.builder { "rank:int" }
  for rank = 0, program.dialect.ranks - 1 do
    ranks:add(rank)
  end
  local others = program.lines:select(
    "rank",
    "count = times",
    "flops = if name == 'compute' then times * flops end"
  )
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
    "bytes_sent = if unknown > 0 then nil else known or bytes(0) end"
  )
end

---@param messages lutra.Table
---@return lutra.Fact
local function bytes_sent(messages)
  if messages:value "count(not bytes)" > 0 then
    return { "bytes sent", "unknown" }
  end
  return { "bytes sent", messages:value "sum(bytes) or 0", "bytes" }
end

---@param ranks lutra.Table
---@return string
local function imbalance(ranks)
  local busiest, flops = ranks:sort("-flops"):record(), ranks:value "sum(flops)"
  if flops > 0 then
    return ("%.4f (max/mean), at rank %d"):format(busiest.flops * #ranks / flops, busiest.rank)
  end
  return "none"
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local ranks, messages, found = trace.ranks, trace.messages, trace.findings
  local dialect = "new"
  if programs.read(trace).dialect.old then
    dialect = "old"
  end
  return {
    { "dialect", dialect },
    { "ranks", #ranks },
    { "actions", ranks:value "sum(actions)" },
    { "messages", #messages },
    bytes_sent(messages),
    { "collective calls", #trace.collectives },
    { "bytes in collectives", trace.collectives:value "sum(bytes) or 0", "bytes" },
    { "flops", ("%.0f"):format(ranks:value "sum(flops)") },
    { "imbalance", imbalance(ranks) },
    { "errors", found:value "count(severity == 'error')" },
    { "warnings", found:value "count(severity == 'warning')" },
  }
end

return {
  tables = tables,
  headline = headline,
  -- Making `ranks` finds every problem.
  unchecked = {
    "actions",
    "collectives",
    "coverage",
    "exchange_patterns",
    "exchange_senders",
    "exchanges",
    "findings",
    "messages",
  },
}
