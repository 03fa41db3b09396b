-- The tables of a SimGrid trace.
local check = require "lutra.formats.simgrid.check"
local grammar = require "lutra.formats.simgrid.grammar"
local lfs = require "lfs"
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local steps = require "lutra.formats.simgrid.steps"

---@type table<string, lutra.Maker>
local tables = { _files = list.files }

function tables._read(trace)
  local batch = steps.read(trace, trace._files, true)
  trace:count_lines(batch.tally, { ends_whole = true }) -- each file's end has a finding of its own
  for _, rows in ipairs(batch.findings) do
    steps.report(trace, rows)
  end
  local unread = { batch }
  local old = steps.is_old(trace, function()
    return table.remove(unread)
  end)
  local dialect = { old = old, ranks = steps.rank_count(trace, batch) }
  local rows, actions = steps.parsed(batch.rows, dialect)
  if steps.is_padded(actions) then
    dialect.padded = true
    rows, actions = steps.parsed(batch.rows, dialect)
  end
  local faults = steps.faults(rows, actions)
  batch.findings[#batch.findings + 1] = faults
  return { faults = faults, batch = batch, dialect = dialect, rows = rows, actions = actions }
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
  local read = trace._read --[[@as table]]
  if read.faults then
    steps.report(
      trace,
      read.faults:where "severity == 'error'",
      "totals may leave out such lines: "
    )
  end
  return read
end

function tables.findings(trace)
  local read = trace._read --[[@as table]]
  for _, rows in ipairs(unplain_files(trace)) do
    table.insert(read.batch.findings, rows)
  end
  return check.findings(read.batch, read.rows, read.actions, read.dialect, true)
end

local COMPUTE = lutra.rule "{_:id} compute {flops:float}"

function tables.actions(trace)
  local read = trace._counted --[[@as table]]
  local parsed = read.rows:map("action", { "name:text", "more:float" }, function(index)
    return read.actions[index].name, read.actions[index].values.flops
  end)
  return read.batch.actions
    :match("not text and raw", COMPUTE)
    :beside(parsed:select("name", "more"), "text")
    :select("rank", "line = line(raw)", "action = name or 'compute'", "flops = flops or more")
end

local TYPES = { sizes = grammar.type_sizes, byte = grammar.BYTE }

---Steps with what they send. The bytes of a derived type, or of a line with a fault, are unknown.
function tables._sent(trace)
  local read = trace._counted --[[@as table]]
  local columns = {
    "name:text",
    "class:text",
    "dst:int",
    "tag:int",
    "count:int",
    "type:int",
    "flops:float",
    "default:int",
  }
  return read.rows
    :map("action", columns, function(index)
      local action = read.actions[index]
      local values, class = action.values, action.rule.class
      local count = action.name == "barrier" and 0 or values.count or values.counts
      local default
      if class == "init" then
        default = values.double and grammar.DOUBLE or grammar.BYTE
      end
      local is_sound = not action.fault
        or action.fault[1] ~= "missing_argument" and action.fault[1] ~= "bad_argument"
      return action.name,
        class,
        values.dst,
        values.tag or 0,
        is_sound and count or nil,
        values.type,
        values.flops,
        default
    end)
    :over("rank", { default = "last(default)" })
    :with({ bytes = "bytes(count * $sizes[type or default or $byte])" }, TYPES)
end

function tables.messages(trace)
  return trace._sent
    :where("dst >= 0 and dst < $ranks", (trace._read --[[@as table]]).dialect)
    :select("src = rank", "dst", "tag", "bytes")
end

---An `alltoallv` names what it sends to each rank, as no other collective does.
function tables.exchanges(trace)
  local read = trace._counted --[[@as table]]
  local calls = trace._sent:where("name == 'alltoallv' and count"):group(
    { "src = rank", "action", "size = $sizes[type or default or $byte]" },
    "calls = count()",
    TYPES
  )
  local parts = lutra.builder { "action:int", "dst:int", "count:int" }
  for _, index in calls:group("action"):rows() do
    for dst = 0, read.dialect.ranks - 1 do
      parts:add(index, dst, math.tointeger(tonumber(read.actions[index].words[dst + 2])))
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

function tables.ranks(trace)
  local ranks = lutra.builder { "rank:int" }
  for rank = 0, (trace._read --[[@as table]]).dialect.ranks - 1 do
    ranks:add(rank)
  end
  local sent = trace.messages:group(
    { rank = "src" },
    { "messages = count()", "known = sum(bytes)", "unknown = count(not bytes)" }
  )
  return ranks
    :finish()
    :join(
      trace.actions:group(
        "rank",
        { "actions = count()", "flops = sum(action == 'compute' and flops)" }
      ),
      "rank"
    )
    :join(sent, "rank")
    :select(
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
    {
      "dialect",
      (trace._read --[[@as table]]).dialect.old and "old" or "new",
    },
    { "ranks", #ranks },
    { "actions", #trace.actions },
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

return { tables = tables, headline = headline }
