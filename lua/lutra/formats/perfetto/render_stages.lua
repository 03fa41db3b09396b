-- A GPU's render stages, as Mesa's and Android's drivers write them: a packet for each span on one of its queues.
local contents = require "lutra.formats.perfetto.contents"
local file_of = require "lutra.formats.perfetto.file"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"
local sequences = require "lutra.formats.perfetto.sequences"

local render_stages = {}

local PACKET, INTERNED_NAMES = 53, 24

local STAGE = lutra.protobuf {
  { "event_id", "int", 1 },
  { "length", "int", 2 },
  { "queue_index", "int", 3 },
  { "stage_index", "int", 4 },
  { "gpu", "int", 11 },
  { "queue_id", "int", 13 },
  { "stage_id", "int", 14 },
  { "own_name", "bytes", 17 },
  { "name_id", "int", 20 },
}
local EXTRA = lutra.protobuf { { "key", "bytes", "6.1" }, { "value", "bytes", "6.2" } }

-- Older drivers list the names of their queues and stages in their first packet.
local LISTS = lutra.protobuf { { "lists", "bytes", 7 } }
local LISTED_QUEUE = lutra.protobuf { { "text", "bytes", "2.1" } }
local LISTED_STAGE = lutra.protobuf { { "text", "bytes", "3.1" } }

local LONGEST = 1 << 61 -- ns; a longer stage is damage, and its end could overflow

---@param rows lutra.Table # stages
---@param names lutra.Table # generation, id, text
---@param id string # a column
---@param name string # of the column to add
---@return lutra.Table
local function with_interned(rows, names, id, name)
  local texts = names:select { "generation", [id] = "id", [name] = "text" }
  return rows:join(texts, { "generation", id })
end

---@param trace lutra.Trace
---@param rows lutra.Table # stages
---@return lutra.Table # with `name` and `queue`
local function with_names(trace, rows)
  local others = file_of(trace).others
  local interned = sequences.interned(trace, others, INTERNED_NAMES)
  rows = with_interned(rows, interned, "stage_id", "stage")
  rows = with_interned(rows, interned, "queue_id", "queue")
  rows = with_interned(rows, sequences.interned(trace, others, sequences.NAMES), "name_id", "name")
  local lists = contents.untimed(trace, PACKET):select("body"):match("body", LISTS):where "lists"
  local stages = lists:head(1):explode("lists", LISTED_STAGE):select "listed_stage = text"
  local queues = lists:head(1):explode("lists", LISTED_QUEUE):select "listed_queue = text"
  return rows
    :beside(stages:drop("raw"):pick(rows, "min(stage_index, 1 << 31) + 1"))
    :beside(queues:drop("raw"):pick(rows, "min(queue_index, 1 << 31) + 1"))
    :with {
      "name = own_name or name or stage or listed_stage or 'stage ' .. (stage_id or stage_index or 0)",
      "queue = queue or listed_queue or 'queue ' .. (queue_id or queue_index or 0)",
    }
end

---@param rows lutra.Table # stages
---@return lutra.Table # with `args`
local function with_arguments(rows)
  local numbered = rows:select("place = row()", "body")
  local texts = numbered
    :explode("body", EXTRA)
    :group("place", "args = concat(key .. '=' .. (value or ''), ', ')")
  return rows:beside(numbered:join(texts, "place"):select "args")
end

---ts, dur, name, device, queue and args. A stage with no `dur` is an instant. It is nil if the trace has none.
---@type fun(trace: lutra.Trace): lutra.Table?
local stages_of = lutra.cached(function(trace)
  local all = contents.timed(trace, PACKET)
  if #all == 0 then
    return nil
  end
  local rows = packets
    .matched(trace, all:select("ts", "generation", "body"), "body", STAGE)
    :where("event_id or stage_id or stage_index")
    :with("is_damaged = length < 0 or length > $most or ts > 2 * $most", { most = LONGEST })
  packets.report_damaged(trace, rows:where "is_damaged")
  return with_names(trace, rows:where "not is_damaged")
    :defer("args", with_arguments)
    :select("ts", "dur = duration(length)", "name", "device = gpu or 0", "queue", "args")
end)

---@param trace lutra.Trace
---@param events lutra.Table # `track_events` of programs, whose stacks have positive numbers
---@return lutra.Table # those, and the stages
function render_stages.added_to(trace, events)
  local stages = stages_of(trace)
  if not stages then
    return events
  end
  local own = stages:over({ "device", "queue" }, "stack = -first(row())"):select {
    "ts",
    "dur",
    "phase = if dur then 'whole' else 'instant' end",
    "name",
    "category = 'gpu'",
    "track = if device == 0 then queue else 'GPU ' .. device .. ' ' .. queue end",
    "async = true",
    "stack",
    "args",
  }
  return events:concat(own):sort "ts"
end

---A stage inside another on its queue would count its time twice, so only the outermost are work.
---@param trace lutra.Trace
---@return lutra.Table # `device_work`, as the model `devices` takes it
function render_stages.work(trace)
  local stages = stages_of(trace)
  if not stages then
    return lutra.builder({ "ts:instant", "dur:duration", "name:text", "device:int" }):finish()
  end
  return stages
    :nest({ "device", "queue" })
    :where("depth == 0")
    :select("ts", "dur", "name", "kind = 'compute'", "device", "stream = queue")
end

return render_stages
