-- Spans and instants, as the model `tracks` takes them.
local exported = require "lutra.formats.chrome.exported"
local ids = require "lutra.models.common.ids"
local lutra = require "lutra"
local meanings = require "lutra.formats.chrome.meanings"
local names = require "lutra.formats.chrome.names"
local short_name = require "lutra.models.devices.short_name"

local tracks = {}

-- What each letter means on a thread, and on a track of its own. The capitals of the latter are the old spelling.
local ON_THREADS =
  { X = "whole", B = "begin", E = "end", i = "instant", I = "instant", R = "instant" }
local ASYNC =
  { b = "begin", e = "end", n = "instant", S = "begin", F = "end", T = "instant", p = "instant" }

tracks.LETTERS = {}
for _, letters in ipairs { ON_THREADS, ASYNC } do
  for letter in pairs(letters) do
    table.insert(tracks.LETTERS, letter)
  end
end

---@class lutra.ChromeKinds
---@field events lutra.Table # the spans and instants, with the row of their `kind`
---@field kinds lutra.Table # the distinct ones, with their names, `stack`, `role` and `producer`
---@field producers lutra.Producer[]
---@field has_timeless boolean # a time of 0 stands for none

---@class lutra.Trace
---@field _track_kinds lutra.ChromeKinds

---When PyTorch's profiler gets no times for a piece of work, it writes 0 for both.
---@param trace lutra.Trace
---@param found lutra.ChromeKinds # which loses those events
local function drop_timeless_work(trace, found)
  local at_zero = found.events:where "ts == 0 and dur == 0"
  local roles = found.kinds:select "is_work = role in {'compute', 'communication', 'copy'}"
  local timeless = at_zero:beside(roles:pick(at_zero, "kind")):where "is_work"
  found.has_timeless = #timeless > 0
  if found.has_timeless then
    trace:report {
      kind = "timeless_work",
      message = "pieces of work left out because their times are written as 0",
      rows = timeless,
    }
    found.events = found.events:anti_join(timeless, { "ts", "dur", "kind" })
  end
end

---Few events differ in more than their times and `args`, so what they mean is worked out once for each kind.
---@param trace lutra.Trace
---@return lutra.ChromeKinds
function tracks.kinds(trace)
  local found = {}
  local events = trace._events:where("phase in $LETTERS", tracks)
  found.events = events:per({ "phase", "process", "track", "category", "name" }, function(distinct)
    local stacked =
      distinct:with("number = row()"):over({ "process", "track" }, "stack = first(number)")
    local kinds = exported.with_own_ids(trace, names.added_to(trace, stacked:drop "number"))
    found.producers = meanings.producers_of(kinds)
    found.kinds = meanings.with_roles(kinds, found.producers)
    return distinct:select "kind = row()"
  end)
  drop_timeless_work(trace, found)
  return found
end

---Sandboxed processes number their threads alike, and not as the kernel does. `track` keeps the recorded number.
---An accelerator's profiler shows one thread in several made-up processes, so there a tid is left as it is.
---@param trace lutra.Trace
---@param kinds lutra.Table # with `tid`
---@return lutra.Table # in which one tid is one thread
local function with_unique_tids(trace, kinds)
  for _, producer in ipairs(trace._track_kinds.producers) do
    if producer.device then
      return kinds
    end
  end
  local system = trace._system.trace
  local known = system and system.threads or kinds:head(0):select("tid", "pid = tid")
  return kinds:per({ "process", "tid" }, function(threads)
    local owners = names
      .with_number(threads, "process", "pid")
      :join(known:select("tid", "kernels_pid = pid"), "tid")
    owners = owners:select("id = tid", "may_keep = not (pid and kernels_pid) or pid == kernels_pid")
    return ids.made_unique(owners, known:select "id = tid"):select "tid = unique"
  end)
end

---@param trace lutra.Trace
---@param kinds lutra.Table
---@return lutra.Table # process, track, async, phase, stack, tid, thread, process_name, role
local function described(trace, kinds)
  return with_unique_tids(trace, names.with_number(kinds, "track", "tid")):select({
    "process",
    "track",
    "async = $async[phase] ~= nil",
    "is_old = phase in {'S', 'F', 'T', 'p'}",
    "phase = $on_threads[phase] or $async[phase]",
    "stack",
    "tid",
    "thread = not async and thread",
    "process_name",
    "role",
  }, { async = ASYNC, on_threads = ON_THREADS })
end

local ASYNC_ID = lutra.json {
  { "id", key = { "id", "id2.global" } },
  { "local_id", key = "id2.local" },
  "scope",
}

---An end with no name closes the innermost span of its id that no named end closes.
---@param spans lutra.Table # async events, with `tree`
---@return lutra.Table # in which it has that one's name
local function with_named_ends(spans)
  if spans:value "count(phase == 'end' and (name or '') == '')" == 0 then
    return spans
  end
  return spans
    :sort("ts")
    :pair({ by = { "tree", "name" }, open = "phase == 'begin'", close = "phase == 'end'" })
    :with("is_left = not mate")
    :pair({
      by = "tree",
      open = "is_left and phase == 'begin'",
      close = "phase == 'end' and (name or '') == ''",
    })
    :with("name = if phase == 'end' and (name or '') == '' then name[mate] else name end")
    :sort "number"
end

---An async span is on a track of its own, whichever threads write its ends. Those of one id pair by name, and
---nest whatever their names; but in the old spelling, each name stands alone.
---@param rows lutra.Table
---@return lutra.Table
local function with_async_stacks(rows)
  local spans = rows
    :with("number = row()")
    :where("async")
    :match("raw", ASYNC_ID)
    :with({
      "owner = local_id and (process or '')",
      "id = local_id or id",
      "own_name = if is_old then name end",
    })
    :over({ "category", "scope", "owner", "id", "own_name" }, "tree = -first(number)")
  local stacks = with_named_ends(spans):over({ "tree", "name" }, "async_stack = -first(number)")
  return rows
    :beside(stacks:select("async_stack", "tree"), "async")
    :with({ "stack = async_stack or stack", "track = not async and track" })
    :drop "async_stack"
end

---Sorting could swap two spans that start together, so an end that follows its begin in the file is taken as that.
---@param rows lutra.Table # in the file's order
---@return lutra.Table # with `rank`, which puts the later of two equal spans outside
local function written_at_end(rows)
  return rows
    :over("stack", {
      "is_closed = async and phase == 'begin' and next(phase) == 'end' and next(ts) >= ts",
      "is_spent = prev(is_closed)",
      "dur = is_closed and next(ts) - ts or dur",
      "phase = is_closed and 'whole' or phase",
    })
    :where("not is_spent")
    :drop("is_closed", "is_spent")
    :with "rank = phase == 'whole' and -row()"
end

---@param rows lutra.Table
---@return lutra.Table # with `short_name`, which differs from `name` only for kernels
local function with_short_names(rows)
  return rows
    :map("role in {'compute', 'communication'} and name", "short:text", short_name)
    :with "short_name = short or name"
end

-- A longer place that cannot be read is taken to have held several events, so no begin pairs across it.
local LONGEST_EVENT = 512 -- bytes

---@param trace lutra.Trace
---@return lutra.Table
function tracks.events(trace)
  local events, kinds = trace._track_kinds.events, described(trace, trace._track_kinds.kinds)
  local rows = events:drop("phase"):beside(kinds:pick(events, "kind")):drop "kind"
  -- Some programs give every event a `dur`, and a slice that did not finish may have a negative one.
  if rows:value "count(dur and phase ~= 'whole' or dur < 0)" > 0 then
    rows = rows:with "dur = phase == 'whole' and dur >= 0 and dur"
  end
  if kinds:value "count(async)" > 0 then
    rows = with_async_stacks(rows)
  end
  rows = rows:drop "is_old"
  local holes = trace._holes:where("bytes > $longest", { longest = LONGEST_EVENT })
  if #holes > 0 then
    rows = rows:beside(
      rows:select("ts = position(raw)"):asof(holes:select("ts", "losses = row()")):select "losses"
    )
  end
  local _ = trace._is_cut -- its warning goes with the slices
  for _, producer in ipairs(trace._track_kinds.producers) do
    rows = producer.writes_at_end and written_at_end(rows) or rows
  end
  return exported.track_events(trace, rows):defer("short_name", with_short_names)
end

-- Of a begin and its end, as one object. The end's come last, and so count where both have a key.
tracks.JOINED_ARGS = {
  "own = match(args, '^{%s*(.-[^%s,])[%s,]*}$')",
  "later = match(end_args, '^{%s*(%S.*)}$')",
  "args = own and later and '{' .. own .. ', ' .. later .. '}' or later and end_args or args",
}

---@param trace lutra.Trace
---@return lutra.Table # process, track, process_name, label, thread, events
function tracks.table(trace)
  local counted = trace._track_kinds.events:group("kind", "events = count()")
  return counted
    :beside(trace._track_kinds.kinds:pick(counted, "kind"))
    :group({ "process", "track" }, {
      "process_name = first(process_name)",
      "label = first(label)",
      "thread = first(thread)",
      "events = sum(events)",
    })
end

return tracks
