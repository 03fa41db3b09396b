-- Which functions take the time, by sampled stacks.
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local samples = require "lutra.analyses.functions.samples"
local validate = require "lutra.analyses.common.validate"

local functions =
  { chosen = samples.chosen, are_in = samples.are_in, measure_time = samples.measure_time }

---@class lutra.FunctionOptions: lutra.StackOptions
---@field callers? string # list the callers of this function
---@field callees? string # list the functions that this one calls

-- The values of the option `by`.
functions.ROWS = { "function", "module", "thread", "process" }

---The rows below a node follow it in preorder, so their sum is a difference of two running sums.
---@param nodes lutra.Table # parent, self, self_samples
---@param keys string[]
---@return lutra.Table # with `total` and `total_samples`, and `is_repeated` if a node above has its keys
local function with_totals(nodes, keys)
  local walked = nodes:preorder(keys)
  local running = walked
    :sort("order")
    :select("self", "self_samples")
    :over({}, { "sum = sum(self)", "samples = sum(self_samples)" })
  local before =
    running:select("sum_before = sum", "samples_before = samples"):pick(walked, "order - 1")
  local sums = running:select("sum", "samples"):pick(walked, "order + size - 1"):beside(before)
  return walked:beside(
    sums:select(
      "total = sum - (sum_before or 0)",
      "total_samples = samples - (samples_before or 0)"
    )
  )
end

functions.with_totals = with_totals

---@param trace lutra.Trace
---@param chosen lutra.Table # from `functions.chosen`
---@return lutra.Table # all of `stacks`, with the `self` and `self_samples` of those
local function with_selves(trace, chosen)
  local leaves = chosen:group("id = stack", { "self = sum(amount)", "self_samples = sum(count)" })
  return trace.stacks
    :drop("depth")
    :join(leaves, "id")
    :with { "self = self or 0", "self_samples = self_samples or 0" }
end

---@param trace lutra.Trace
---@param chosen lutra.Table # from `functions.chosen`
---@return lutra.Table # the nodes of `stacks` that those reach, with self, total, self_samples and total_samples; each
---`parent` is the number of a row here
function functions.tree(trace, chosen)
  return with_totals(with_selves(trace, chosen), {})
    :over({}, "kept = count(total_samples > 0)")
    :with("parent = kept[parent]")
    :where("total_samples > 0")
    :select(
      "parent",
      "depth",
      "name",
      "module",
      "kind",
      "has_name",
      "self",
      "total",
      "self_samples",
      "total_samples"
    )
end

-- A function counts once in a sample, however often it is on the stack.
local SUMS = {
  "self = sum(self)",
  "total = sum(if not is_repeated then total end)",
  "self_samples = sum(self_samples)",
  "total_samples = sum(if not is_repeated then total_samples end)",
}

---@param nodes lutra.Table # from `with_selves`
---@param keys string[]
---@return lutra.Table # the keys and SUMS
local function summed(nodes, keys)
  return with_totals(nodes, keys):where("total_samples > 0"):group(keys, SUMS)
end

---@param trace lutra.Trace
---@param given string
---@return string # the function of that name, or else the only one whose name holds it
local function function_named(trace, given)
  local names = trace.stacks:group "name"
  if #names:where("name == $given", { given = given }) > 0 then
    return given
  end
  local found = names:where("contains(name, $given)", { given = given })
  trace:need(found, ("function '%s'"):format(given), "lutra functions lists them")
  if #found > 1 then
    local some = lutra.show(found:head(5):value "concat(name, '; ')")
    lutra.fail(
      ("%d functions have '%s' in their names, such as %s; give one whole"):format(
        #found,
        given,
        some
      ),
      2
    )
  end
  return found:get "name"
end

-- For each option: the condition for the calls of $name, and the columns that name their other end.
local CALLS = {
  callers = {
    "is_wanted = name == $name",
    "module = module[parent]",
    "name = name[parent] or '[no caller recorded]'",
  },
  callees = { "is_wanted = name[parent] == $name" },
}
local CALL_NOTES = {
  callers = "A row has the self and total of %s where that function calls it.",
  callees = "A row has the self and total of a function where %s calls it.",
}

---@param trace lutra.Trace
---@param chosen lutra.Table
---@param side "callers"|"callees"
---@param given string
---@return lutra.Table
---@return string # what a row means
local function calls_of(trace, chosen, side, given)
  local name = function_named(trace, given)
  local nodes = with_selves(trace, chosen):with(CALLS[side], { name = name })
  local rows = summed(nodes, { "is_wanted", "name", "module" }):where("is_wanted"):drop "is_wanted"
  return rows:sort "-total", CALL_NOTES[side]:format(lutra.show(name))
end

---Each thread has its own totals, so every stack is spelled out once for each thread that has it.
---@param trace lutra.Trace
---@param chosen lutra.Table
---@param key "tid"|"pid"
---@return lutra.Table
local function for_each_owner(trace, chosen, key)
  if #chosen > 0 then
    trace:need(chosen:where(key), ("%s in its samples"):format(key), "leave out --by")
  end
  local nodes = trace.stacks:preorder { "name", "module" }
  local leaves = chosen
    :where("stack")
    :group({ key, "stack" }, { "amount = sum(amount)", "samples = sum(count)" })
  local leaf = nodes
    :select("ts = order", "dur = 1", "leaf = name", "leaf_module = module")
    :pick(leaves, "stack")
  local outermost =
    nodes:where("not is_repeated"):select("ts = order", "dur = size", "name", "module")
  return leaves
    :beside(leaf)
    :intersect(outermost)
    :with("is_leaf = name == leaf and module == leaf_module")
    :group({ key, "name", "module" }, {
      "self = sum(if is_leaf then amount else 0 end)",
      "total = sum(amount)",
      "self_samples = sum(if is_leaf then samples else 0 end)",
      "total_samples = sum(samples)",
    })
end

---@param trace lutra.Trace
---@param chosen lutra.Table
---@param by string # one of ROWS
---@return lutra.Table
local function rows_by(trace, chosen, by)
  if by == "function" then
    return summed(with_selves(trace, chosen), { "name", "module" })
  elseif by == "module" then
    return summed(with_selves(trace, chosen), { "module" })
  elseif by == "thread" then
    local rows = for_each_owner(trace, chosen, "tid")
    return kernel.with_names(trace, rows:select "tid"):select("tid", "thread = name"):beside(rows)
  end
  local rows = for_each_owner(trace, chosen, "pid")
  return kernel.with_process_names(trace, rows:select "pid"):beside(rows)
end

---@param trace lutra.Trace
---@param chosen lutra.Table # from `functions.chosen`, or some of those rows
---@param options? lutra.FunctionOptions # of which only `by`, `callers` and `callees` count
---@return lutra.Table # name, module, self, total, self_samples, total_samples, and two shares; the most self first
function functions.of(trace, chosen, options)
  options = options or {}
  local by = validate.choice("by", options.by, functions.ROWS)
  local rows, note
  if
    (options.callers and options.callees)
    or ((options.callers or options.callees) and by ~= "function")
  then
    lutra.fail("give only one of --callers, --callees and --by", 2)
  elseif options.callers then
    rows, note = calls_of(trace, chosen, "callers", options.callers)
  elseif options.callees then
    rows, note = calls_of(trace, chosen, "callees", options.callees)
  else
    rows = rows_by(trace, chosen, by):sort("-self", "-total")
  end
  if #chosen > 0 and chosen:value "count(flaw == 'no callers')" == #chosen then
    rows = rows
      :where("self_samples > 0")
      :with { "total = null(total)", "total_samples = null(total_samples)" }
  end
  local whole = { whole = chosen:value "sum(amount)" or 0 }
  return rows
    :with({
      "self_share = percent(100 * (self / $whole))",
      "total_share = percent(100 * (total / $whole))",
    }, whole)
    :with_note(note)
    :with_note(chosen:notes())
end

---@param trace lutra.Trace
---@param options? lutra.FunctionOptions
---@return lutra.Table # as `functions.of` gives, for the samples that the options choose
function functions.list(trace, options)
  return functions.of(trace, samples.chosen(trace, options), options)
end

return functions
