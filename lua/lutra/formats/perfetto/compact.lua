-- Compact switches and wakings, each of which is one place in several arrays of its bundle.
local lutra = require "lutra"

local compact = {}

local NAME = lutra.protobuf { { "comm", "bytes", 5 } }

local SWITCH = lutra.protobuf {
  { "time", "delta", 1 },
  { "prev_state", "int", 2 },
  { "next_pid", "int", 3 },
  { "next_prio", "int", 4 },
  { "comm_index", "int", 6 },
}

local WAKING = lutra.protobuf {
  { "time", "delta", 7 },
  { "pid", "int", 8 },
  { "target_cpu", "int", 9 },
  { "prio", "int", 10 },
  { "comm_index", "int", 11 },
  { "flags", "int", 12 },
}

---@param all lutra.Table # bundles
---@return lutra.Table # those with compact events, and `names_before` and `name_count` in the table of names
---@return lutra.Table # that table: `comm`
local function with_name_tables(all)
  local names, rows = all:where("compact"):explode("compact", NAME)
  return rows:over({}, { "name_count = items", "names_before = sum(items) - items" }):drop "items",
    names:select "comm"
end

---@param rows lutra.Table # from `with_name_tables`
---@param arrays lutra.Protobuf
---@param is_whole string # a condition: none of the arrays that an event needs is absent
---@return lutra.Table # the events
---@return lutra.Table # `number` of each bundle that is damaged
local function compact_events(rows, arrays, is_whole)
  local events, walked = rows:explode("compact", arrays)
  local is_sound = "comm_index >= 0 and comm_index < name_count and time and " .. is_whole
  local unsound = events:where(("not (%s)"):format(is_sound))
  events = events:drop("number", "compact", "name_count", "damaged")
  return events, walked:where("damaged"):select("number"):concat(unsound:group "number")
end

---@class lutra.CompactEvents
---@field switches lutra.Table
---@field wakings lutra.Table
---@field names lutra.Table

---@param bundles lutra.Table # number, compact, and the columns that their events are to have
---@return lutra.CompactEvents # as the arrays have them
---@return lutra.Table # `number` of the bundles whose arrays are damaged
function compact.read(bundles)
  local rows, names = with_name_tables(bundles)
  local switches, bad_switches =
    compact_events(rows, SWITCH, "prev_state and next_pid and next_prio")
  local wakings, bad_wakings = compact_events(rows, WAKING, "pid and target_cpu and prio")
  return { switches = switches, wakings = wakings, names = names }, bad_switches:concat(bad_wakings)
end

---A compact switch does not say who leaves the CPU, nor a waking who wakes: that is the thread that the
---CPU's switch before brought in. Events before a CPU's first are left out, as Perfetto leaves them out.
---@param trace lutra.Trace
---@param rows lutra.Table # with `tid` of that thread, and `is_first` of their segment
---@return lutra.Table
local function without_first(trace, rows)
  local first = rows:where "is_first and not tid"
  trace:report {
    kind = "first_events",
    severity = "info",
    message = "compact events left out because they come before anything says who runs on their CPU",
    rows = first,
  }
  if #first == 0 then
    return rows
  end
  return rows:where "tid or not is_first"
end

local PLAIN_SWITCH = lutra.protobuf { { "next_pid", "int", "4.6" }, { "next_prio", "int", "4.7" } }

---@param switches lutra.Table # compact, with `segment`
---@param plain lutra.Table # events, with `segment`
---@return lutra.Table # those switches and any plain ones, in order of time
local function all_switches(switches, plain)
  local others = plain:head(0)
  if #switches > 0 then
    others = plain:where "kind == 4" -- sched_switch
  end
  if #others == 0 then
    return switches:with("is_plain = false"):by_time()
  end
  local read = others
    :match("raw", PLAIN_SWITCH)
    :select("ts", "segment", "next_pid = next_pid or 0", "next_prio")
  return switches:concat(read:with "is_plain = true"):by_time()
end

local RENAME =
  lutra.protobuf { { "renamed_tid", "int", "236.1" }, { "new_name", "bytes", "236.3" } }

---@param plain lutra.Table # events
---@return lutra.Table # ts, tid, new_name; and `ts` again as `renamed`
local function renames_in(plain)
  return plain
    :where("kind == 236") -- task_rename
    :match("raw", RENAME)
    :select("ts", "tid = renamed_tid", "renamed = ts", "new_name")
end

---@param names lutra.Table # from `with_name_tables`
---@param rows lutra.Table # compact events
---@param column string
---@return lutra.Table # the name that each gives, as that column
local function names_of(names, rows, column)
  return names:pick(rows, "names_before + comm_index + 1"):select(column .. " = comm")
end

---@param trace lutra.Trace
---@param switches lutra.Table # from `all_switches`
---@param names lutra.Table
---@param plain lutra.Table # the other events
---@return lutra.Table # the compact ones, with all the fields of a plain one
local function whole_switches(trace, switches, names, plain)
  local rows = switches
    :over(
      "segment",
      { tid = "prev(next_pid)", prev_prio = "prev(next_prio)", before = "prev(row())" }
    )
    :where "not is_plain"
  return without_first(trace, rows)
    :with("prev_pid = tid")
    :defer("next_comm", function(some)
      return names_of(names, some, "next_comm")
    end)
    :defer("prev_comm", function(some)
      local before = switches:pick(some, "before")
      return some
        :select("ts", "tid")
        :beside(names_of(names, before, "old_name"))
        :beside(before:select "since = ts")
        :asof(renames_in(plain), "tid")
        :select "prev_comm = if renamed >= since and new_name then new_name else old_name end"
    end)
end

---@param trace lutra.Trace
---@param read lutra.CompactEvents # with `ts`
---@param plain lutra.Table # the other events
---@return lutra.Table switches # in order of time, with `tid` and all the fields of a plain one
---@return lutra.Table wakings # likewise
function compact.completed(trace, read, plain)
  local switches = all_switches(read.switches, plain)
  local holders = switches:select("ts", "segment", "tid = next_pid")
  local wakings = without_first(trace, read.wakings:asof(holders, "segment", { ties = "capture" }))
  return whole_switches(trace, switches, read.names, plain),
    wakings:defer("comm", function(some)
      return names_of(read.names, some, "comm")
    end)
end

return compact
