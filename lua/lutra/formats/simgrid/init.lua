-- SimGrid's time-independent traces of MPI programs: what each rank did, with no clock.
local check = require "lutra.formats.simgrid.check"
local grammar = require "lutra.formats.simgrid.grammar"
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local parse = require "lutra.formats.simgrid.parse"
local steps = require "lutra.formats.simgrid.steps"

---@type table<string, fun(trace: lutra.Trace): any, any>
local tables = { _files = list.files }

function tables._read(trace)
  local batch = steps.read(trace, trace._files)
  trace:count_lines(batch.tally)
  for _, rows in ipairs(batch.findings) do
    local first = rows:head(1):records()[1]
    trace:report {
      kind = first and first.kind or "none",
      message = first and first.message,
      rows = rows,
    }
  end
  local unread = { batch }
  local old = steps.is_old(trace, function()
    return table.remove(unread)
  end)
  local dialect, faults = { old = old, ranks = steps.rank_count(trace, batch) }, #batch.findings + 1
  local rows, actions = steps.parsed(batch, dialect)
  if steps.is_padded(actions) then
    dialect.padded, batch.findings[faults] = true, nil
    rows, actions = steps.parsed(batch, dialect)
  end
  return { batch = batch, dialect = dialect, rows = rows, actions = actions }
end

function tables.findings(trace)
  local read = trace._read --[[@as table]]
  return check.findings(read.batch, read.rows, read.actions, read.dialect, true)
end

local ACTION = lutra.rule {
  { "compute", "{?p?}{rank:id} compute {flops:float}" },
  { "step", "{?p?}{rank:id} {text}" },
}

function tables.actions(trace)
  local read = trace._read --[[@as table]]
  return steps
    .with_ownership(read.batch.source:match(ACTION, { quiet = true }), trace._files)
    :where("own")
    :map("text", { "name:text", "more:float" }, function(text)
      local action = parse.action(text, read.dialect, -1)
      return action.name, action.values.flops
    end)
    :select("rank", "line = line(raw)", "action = name or 'compute'", "flops = flops or more")
end

---Steps with what they send. The bytes of a derived type, or of a line with a fault, are unknown.
function tables._sent(trace)
  local read = trace._read --[[@as table]]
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
      local default = class == "init" and (values.double and grammar.DOUBLE or grammar.BYTE) or nil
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
    :with(
      { bytes = "bytes(count * $sizes[type or default or $byte])" },
      { sizes = grammar.type_sizes, byte = grammar.BYTE }
    )
end

function tables.messages(trace)
  return trace._sent:where("dst >= 0"):select("src = rank", "dst", "tag", "bytes")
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

return lutra.format {
  summary = "SimGrid's time-independent MPI traces, old and new",
  detect = list.certainty,
  options = {
    {
      "--dialect",
      choices = { "old", "new" },
      help = "SimGrid: the trace's format, if its lines fit both",
    },
  },
  tables = tables,
  headline = headline,
}
