-- Spans and instants, as the model `tracks` takes them.
local exported = require "lutra.formats.chrome.exported"
local ids = require "lutra.models.common.ids"
local kinds = require "lutra.formats.chrome.kinds"
local lutra = require "lutra"
local names = require "lutra.formats.chrome.names"
local reading = require "lutra.formats.chrome.reading"
local short_name = require "lutra.models.devices.short_name"

local tracks = {}

---Sandboxed processes number their threads alike, and not as the kernel does. `track` keeps the recorded number.
---An accelerator's profiler shows one thread in several made-up processes, so there a tid is left as it is.
---@param rows lutra.Table # the kinds, with `tid`
---@param producers lutra.Producer[]
---@param system? lutra.Trace # the kernel's events
---@return lutra.Table # in which one tid is one thread
local function with_unique_tids(rows, producers, system)
  for _, producer in ipairs(producers) do
    if producer.device then
      return rows
    end
  end
  local known = rows:head(0):select("tid", "pid = tid")
  if system then
    known = system.threads
  end
  return rows:per({ "process", "tid" }, function(threads)
    local owners = names
      .with_number(threads, "process", "pid")
      :join(known:select("tid", "kernels_pid = pid"), "tid")
    owners = owners:select("id = tid", "may_keep = not (pid and kernels_pid) or pid == kernels_pid")
    return ids.made_unique(owners, known:select "id = tid"):select "tid = unique"
  end)
end

---@param found lutra.ChromeKinds
---@param system? lutra.Trace # the kernel's events
---@return lutra.Table # for each kind: process, track, async, phase, stack, tid, thread, process_name, role
local function described(found, system)
  local rows = names.with_number(found.kinds, "track", "tid")
  return with_unique_tids(rows, found.producers, system):select({
    "process",
    "track",
    "async = $async[phase] ~= nil",
    "is_legacy = phase in {'S', 'F', 'T', 'p'}",
    "phase = $on_threads[phase] or $async[phase]",
    "stack",
    "tid",
    "thread = if not async then thread end",
    "process_name",
    "role",
  }, { async = kinds.ASYNC, on_threads = kinds.ON_THREADS })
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
  spans = spans:with "is_nameless_end = phase == 'end' and (name or '') == ''"
  if spans:value "count(is_nameless_end)" == 0 then
    return spans
  end
  return spans
    :sort("ts")
    :pair({ by = { "tree", "name" }, open = "phase == 'begin'", close = "phase == 'end'" })
    :with("is_left = not mate")
    :pair({
      by = "tree",
      open = "is_left and phase == 'begin'",
      close = "is_nameless_end",
    })
    :with("name = if is_nameless_end then name[mate] else name end")
    :sort "number"
end

---An async span is on a track of its own, whichever threads write its ends. Those of one id pair by name, and
---nest whatever their names; but in the legacy variant, each name stands alone.
---@param rows lutra.Table
---@return lutra.Table
local function with_async_stacks(rows)
  local spans = rows
    :with("number = row()")
    :where("async")
    :match("raw", ASYNC_ID)
    :with({
      "owner = if local_id then process or '' end",
      "id = local_id or id",
      "own_name = if is_legacy then name end",
    })
    :over({ "category", "scope", "owner", "id", "own_name" }, "tree = -first(number)")
  local stacks = with_named_ends(spans):over({ "tree", "name" }, "async_stack = -first(number)")
  return rows
    :beside(stacks:select("async_stack", "tree"), "async")
    :with({ "stack = async_stack or stack", "track = if not async then track end" })
    :drop "async_stack"
end

---Sorting could swap two spans that start together, so a begin pairs with the end that follows it in the file.
---@param rows lutra.Table # in the file's order
---@return lutra.Table # with `rank`, which puts the later of two equal spans outside
local function written_at_end(rows)
  return rows
    :over("stack", {
      "is_closed = async and phase == 'begin' and next(phase) == 'end' and next(ts) >= ts",
      "is_spent = prev(is_closed)",
      "dur = if is_closed then next(ts) - ts else dur end",
      "phase = if is_closed then 'whole' else phase end",
    })
    :where("not is_spent")
    :drop("is_closed", "is_spent")
    :with "rank = if phase == 'whole' then -row() end"
end

---@param rows lutra.Table
---@return lutra.Table # with `short_name`, which differs from `name` only for kernels
local function with_short_names(rows)
  return rows
    :map("if role in {'compute', 'communication'} then name end", "short:text", short_name)
    :with "short_name = short or name"
end

-- A longer place that cannot be read is taken to have held several events, so no begin pairs across it.
local LONGEST_EVENT = 512 -- bytes

---@param rows lutra.Table
---@param holes lutra.Table
---@return lutra.Table # with `losses`, the number of long holes before each row, if there are any
local function with_losses(rows, holes)
  local long = holes:where("bytes > $longest", { longest = LONGEST_EVENT })
  if #long == 0 then
    return rows
  end
  local counted = rows:select("ts = position(raw)"):asof(long:select("ts", "losses = row()"))
  return rows:beside(counted:select "losses")
end

---@param trace lutra.Trace
---@return lutra.Table
function tracks.events(trace)
  local found = kinds.of(trace)
  local by_kind = described(found, reading.include_system_text(trace))
  local rows = found.events:drop("phase"):beside(by_kind:pick(found.events, "kind")):drop "kind"
  -- Some programs give every event a `dur`, and a slice that did not finish may have a negative one.
  if rows:value "count((dur and phase ~= 'whole') or dur < 0)" > 0 then
    rows = rows:with "dur = if phase == 'whole' and dur >= 0 then dur end"
  end
  if by_kind:value "count(async)" > 0 then
    rows = with_async_stacks(rows)
  end
  rows = with_losses(rows:drop "is_legacy", reading.holes(trace))
  kinds.check_ending(trace)
  for _, producer in ipairs(found.producers) do
    if producer.writes_at_end then
      rows = written_at_end(rows)
    end
  end
  return exported.track_events(trace, rows):defer("short_name", with_short_names)
end

-- The `args` of a begin and its end, as one object. The end's come last, and so count where both have a key.
tracks.JOINED_ARGS = {
  "own = match(args, '^{%s*(.-[^%s,])[%s,]*}$')",
  "later = match(end_args, '^{%s*(%S.*)}$')",
  "joined = '{' .. own .. ', ' .. later .. '}'",
  "args = if joined then joined elseif later then end_args else args end",
}

---@param trace lutra.Trace
---@return lutra.Table # process, track, process_name, label, thread, events
function tracks.table(trace)
  local found = kinds.of(trace)
  local counted = found.events:group("kind", "events = count()")
  return counted:beside(found.kinds:pick(counted, "kind")):group({ "process", "track" }, {
    "process_name = first(process_name)",
    "label = first(label)",
    "thread = first(thread)",
    "events = sum(events)",
  })
end

return tracks
