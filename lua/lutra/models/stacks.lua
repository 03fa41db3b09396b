-- Sampled call stacks: a tree of functions, the samples in it, and the stacks in which threads wait.
local lutra = require "lutra"

-- stylua: ignore
local takes = {
  -- `parent` is the row of the caller, which must be earlier. A stack may be there many times, or share its callers
  -- with others. A frame with no `name` is code in its `module` that has no symbol.
  stack_frames  = { "parent", optional = { "name", "module", "kind" }, required = true },
  -- `frame` is the row of the leaf. One row may stand for `count` samples. `flaw` is cut, broken or no callers.
  sample_events = { "frame", optional = { "ts", "tid", "pid", "cpu", "event", "period", "weight", "address", "count",
                                          "flaw" } },
  -- The stack in which a thread left its CPU. Without a `dur`, the trace's `states` tell when it came back.
  wait_events   = { "ts", "tid", "frame", optional = { "dur", "state", "flaw" } },
}

-- stylua: ignore
local gives = {
  stacks  = { "id", "parent", "depth", "name", "module", "kind", "has_name" },
  samples = { "ts", "tid", "pid", "cpu", "event", "period", "weight", "stack", "address", "count", "flaw" },
  waits   = { "ts", "dur", "tid", "state", "stack", "flaw" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

---The frames, each with its `node` in the tree of functions.
function tables._frames(_, given)
  return given.stack_frames:drop("raw"):paths { "name", "module", "kind" }
end

---@param module string
---@return string # what stands for its code that has no symbol
local function nameless_in(module)
  return module:match "^%[.*%]$" or ("[%s]"):format(module:match "[^/]*$")
end

function tables.stacks(_, given)
  return given._frames
    :with("parent = if parent < row() then node[parent] end")
    :distinct("node")
    :map("if not name then module end", "nameless:text", nameless_in)
    :preorder()
    :with { "id = node", "has_name = name ~= nil", "name = name or nameless or '[unknown]'" }
end

---@param rows lutra.Table # with `frame`
---@param given lutra.Given
---@return lutra.Table # with the `stack` of that
local function with_stacks(rows, given)
  if #rows == 0 then
    return rows:with "stack = null(0)"
  end
  return rows:beside(given._frames:select("stack = node"):pick(rows, "frame"))
end

function tables.samples(_, given)
  local rows = given.sample_events
  if rows:value "count(ts)" > 0 then
    rows = rows:sort "ts"
  end
  return with_stacks(rows, given):with {
    "ts = instant(ts)",
    "weight = duration(weight)",
    "count = count or 1",
  }
end

---A thread is off its CPU until it next runs. That is unknown if any of its states in between has no length.
---@param trace lutra.Trace
---@param leaves lutra.Table # ts, tid
---@return lutra.Table # for each: the `time_off`, and the `first_state` of it
local function times_off(trace, leaves)
  local states =
    trace:optional("states", "ts", "dur", "tid", "state"):drop("raw"):semi_join(leaves, "tid")
  local pauses = states
    :over("tid", { "runs = count(state == 'Running')", "resumes = next(state) == 'Running'" })
    :where("state ~= 'Running'")
    :group({ "tid", "runs" }, {
      "start = first(ts)",
      "time_off = if count(dur) == count() and last(resumes) then sum(dur) end",
      "first_state = first(state)",
    })
  return leaves
    :select("ts", "tid")
    :join(
      pauses:select("ts = start", "tid", "time_off", "first_state"):distinct { "ts", "tid" },
      { "ts", "tid" }
    )
    :select("time_off", "first_state")
end

function tables.waits(trace, given)
  local rows = given.wait_events
  if rows:value "count(not dur)" > 0 then
    rows = rows
      :beside(times_off(trace, rows))
      :with { "dur = dur or time_off", "state = state or first_state" }
  end
  return with_stacks(rows, given):with "dur = duration(dur)"
end

return lutra.model {
  summary = "Sampled call stacks: from frames to a tree of functions, samples and waits",
  each_file = true,
  takes = takes,
  gives = gives,
  tables = tables,
  unchecked = { "stacks", "samples", "waits", "stack_frames", "wait_events" },
}
