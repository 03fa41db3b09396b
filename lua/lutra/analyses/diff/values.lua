-- One run's value for each key, as the options of `diff` ask for it.
local app_frames = require "lutra.analyses.frames"
local attribution = require "lutra.analyses.devices.attribution"
local families = require "lutra.analyses.diff.families"
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local sampling = require "lutra.analyses.diff.sampling"
local soundness = require "lutra.analyses.diff.soundness"
local subjects = require "lutra.analyses.diff.subjects"
local threads = require "lutra.analyses.threads"

local values = {}

---@class lutra.RunValues
---@field rows lutra.Table # the keys, and `_value`
---@field stemmed string[] # the keys that may have ids in them
---@field families lutra.Table # the same as `rows`, by those keys without their ids
---@field health? lutra.RunHealth # for a gate
---@field adds_up boolean # so that a run which lacks a key has 0 of it
---@field notes string[]
---@field variances? lutra.Table # the keys and `_variance`, if the values are estimates from samples
---@field sample? lutra.Table # one row, with the `_value` that a sample adds on average
---@field event? string # that was sampled
---@field names? lutra.Table # `name` and `short_name` of its kernels

---The options, with the defaults filled in.
---@class lutra.Measurement: lutra.DiffOptions
---@field metric string
---@field by string[]
---@field subject? lutra.DiffSubject

---@param options lutra.Measurement
---@return string
local function table_name(options)
  if options.table then
    return options.table
  elseif subjects.THREAD_TIMES[options.metric] then
    return "threads"
  end
  return "slices"
end

---@param metric string
---@return boolean # whether it is of single spans, which then count whole where a window cuts them
local function judges_lengths(metric)
  return metric:find "^p%d[%d_]*$" ~= nil
    or metric == "mean"
    or metric == "median"
    or metric == "min"
    or metric == "max"
end

---@param trace lutra.Trace
---@param options lutra.Measurement
---@param notes string[] # which gains what a reader must know
---@return lutra.Table
local function rows_of(trace, options, notes)
  local name = table_name(options)
  if name == "threads" then
    local rows = threads.times(trace, {
      from = options.from,
      to = options.to,
      ["for"] = options["for"],
      where = options.where,
      process = options.process,
      thread = options.thread,
    })
    local caveat = kernel.caveat(trace)
    local needs_wakeups = options.metric == "runnable" or options.metric == "sleeping"
    if caveat and needs_wakeups then
      table.insert(notes, caveat)
    end
    return rows
  end
  local owned
  if options.subject and options.subject.is_whole then
    return options.subject.rows(trace, options)
  elseif options.subject then
    owned = trace:owned_by(options.subject.rows(trace, options), options)
  else
    owned = trace:owned_by(trace:need(name), options)
  end
  local rows
  if judges_lengths(options.metric) and owned:has "ts" and owned:has "dur" then
    rows = trace:overlapping(owned, options)
  else
    rows = trace:narrow(owned, options)
  end
  local repeats = 0
  if name == "slices" and not options.all then
    rows, repeats = trace:without_repeats(rows)
  end
  if repeats > 0 then
    table.insert(
      notes,
      "Slices that only repeat the time of others are left out; --all compares them."
    )
  end
  return rows
end

local OF_DURATIONS = { total = "sum", mean = "mean", median = "median", min = "min", max = "max" }

---@param trace lutra.Trace
---@param rows lutra.Table
---@param options lutra.Measurement
---@return string? # what a metric such as "total" or "p95" stands for, unless a column has that name
local function named_aggregate(trace, rows, options)
  local metric, name = options.metric, table_name(options)
  local aggregate = OF_DURATIONS[metric] or metric:match "^p%d[%d_]*$"
  if metric == "count" then
    return "count()"
  elseif metric == "total" and name == "threads" then
    return "sum(running)"
  elseif not aggregate or rows:has(metric) then
    return nil
  elseif not rows:has "dur" then
    lutra.fail(("the table %s has no dur; name one of its columns with --metric"):format(name), 2)
  end
  return ("%s(%s)"):format(aggregate, trace:measure(name))
end

---@param rows lutra.Table
---@param metric string
local function check_numbers(rows, metric)
  local kind = rows:select("_value"):columns()[1].type
  if kind == "symbol" or kind == "text" or kind == "bool" then
    lutra.fail(("--metric must give numbers, and '%s' does not"):format(metric), 2)
  end
end

---A metric that has a value for each row is summed, and any other is taken for an aggregate.
---@param trace lutra.Trace
---@param rows lutra.Table
---@param options lutra.Measurement
---@return lutra.Table
---@return boolean # whether it adds up
local function grouped(trace, rows, options)
  local aggregate = named_aggregate(trace, rows, options)
  if not aggregate and pcall(rows.with, rows:head(0), { _value = options.metric }) then
    rows, aggregate = rows:with { _value = options.metric }, "sum(_value)"
    check_numbers(rows, options.metric)
  end
  aggregate = aggregate or options.metric
  local result = rows:group(options.by, { _value = aggregate })
  check_numbers(result, options.metric)
  local outermost = aggregate:match "^%s*(%a+)%s*%b()%s*$"
  return result, outermost == "sum" or outermost == "count"
end

---@param trace lutra.Trace
---@return lutra.Table # a GPU's frames, less the partial ones if any is whole
local function whole_frames(trace)
  local frames = trace.frames:ensure("partial"):where "ts"
  if frames:value "count(not partial)" > 0 then
    return frames:where "not partial"
  end
  return frames
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param options lutra.Measurement
---@return lutra.Table # only those of the frames or steps that are counted, if they name theirs
local function in_counted_units(trace, rows, options)
  if options.per == "step" and rows:has "step" and rows:value "count(step)" > 0 then
    return rows:where "step"
  end
  if options.per == "frame" and trace:has "frames" and rows:has "context" and rows:has "frame" then
    return rows:semi_join(
      trace:starting_in(whole_frames(trace), trace:window(options)),
      { "context", "frame" }
    )
  end
  return rows
end

-- How many of each the window holds, as a fraction.
---@type table<string, fun(trace: lutra.Trace, options: lutra.Measurement): integer, integer?>
local COUNTS = {}

function COUNTS.frame(trace, options)
  if trace:has "frames" then
    return #trace:starting_in(whole_frames(trace), trace:window(options))
  end
  local frames = trace:owned_by(app_frames.of(trace), { process = options.process })
  return #trace:starting_in(frames, trace:window(options))
end

function COUNTS.step(trace, options)
  local steps = trace:optional("device_steps", "ts", "step")
  return trace:starting_in(steps, trace:window(options)):value "count_distinct(step)"
end

function COUNTS.second(trace, options)
  if trace:span():unit "first" == "ticks" or not trace:span():get "first" then
    lutra.fail(
      trace.name .. " has no clock of a known rate, so nothing can be given for each second"
    )
  end
  return trace:narrow(trace:between(), trace:window(options)):value "sum(dur)" or 0, 1000000000
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param options lutra.Measurement
---@return lutra.Table
local function per_unit(trace, rows, options)
  local count, scale = COUNTS[options.per](trace, options)
  if count <= 0 then
    lutra.fail(("%s has no %ss to divide by, as --per asks"):format(trace.name, options.per))
  end
  local divided = "_value / $count * $scale"
  if rows:unit "_value" and rows:select("_value"):columns()[1].type ~= "float" then
    divided = rows:unit "_value" .. "(scale(_value, $scale, $count))"
  end
  return rows:with({ _value = divided }, { count = count, scale = scale or 1 })
end

---@param trace lutra.Trace
---@param given lutra.DiffOptions
---@return lutra.Measurement
local function with_defaults(trace, given)
  local subject = subjects.chosen(trace, given)
  local defaults = subject or { by = "name" }
  local by, metric = given.by or defaults.by, given.metric or defaults.metric or "total"
  if type(by) == "string" then
    by = { by }
  end
  if subject then
    metric = subject.metrics[metric] or metric
  end
  local own = { metric = metric, by = by, subject = subject, table = defaults.table }
  local options = setmetatable(own, { __index = given })
  return options --[[@as lutra.Measurement]]
end

---@param trace lutra.Trace
---@param given lutra.DiffOptions
---@return lutra.RunValues
function values.of(trace, given)
  local options = with_defaults(trace, given)
  local run = { notes = {}, stemmed = {} }
  if options.fail_over or options.fail_above then
    run.health = soundness.of(trace, options)
    if options.subject and options.subject.incomplete then
      run.health.loss = run.health.loss or options.subject.incomplete(trace)
    end
  end
  if
    options.per
    and options.subject
    and options.subject.is_whole
    and not options.subject.is_sampled
  then
    lutra.fail("--per divides a sum or a count, so it is not for starts or frames", 2)
  end
  local all = in_counted_units(trace, rows_of(trace, options, run.notes), options)
  run.rows, run.adds_up = grouped(trace, all, options)
  if options.subject then
    run.rows = run.rows:where "_value ~= nil" -- what a run did not measure is gone, and is not 0
  end
  run.families = run.rows
  if options.subject and options.subject.is_sampled then
    run.variances, run.sample, run.event = sampling.of(trace, options)
    for _, note in ipairs(all:notes()) do
      table.insert(run.notes, ("%s: %s"):format(trace.name, note))
    end
  elseif not options.keep_ids then
    run.stemmed = families.keys_in(all, options.by)
  end
  if #run.stemmed > 0 then
    run.families = grouped(trace, families.stemmed(all, run.stemmed), options)
  end
  if options.per and not run.adds_up then
    lutra.fail(("--per divides a sum or a count, and '%s' is neither"):format(options.metric), 2)
  elseif options.per then
    run.rows, run.families =
      per_unit(trace, run.rows, options), per_unit(trace, run.families, options)
    if run.variances then -- it scales with the square of the value
      local function scaled(rows)
        return per_unit(trace, rows, options)
      end
      run.sample = scaled(run.sample)
      run.variances = scaled(scaled(run.variances:rename { _value = "_variance" })):rename {
        _variance = "_value",
      }
    end
    table.insert(run.notes, ("Each value is for one %s."):format(options.per))
  end
  if table_name(options) == "device_work" then
    for _, note in ipairs(attribution.notes(trace, all, options.by)) do
      table.insert(run.notes, ("%s: %s"):format(trace.name, note))
    end
  elseif table_name(options) == "slices" and all:has "short_name" then
    run.names = all:group("name", "short_name = first(short_name)")
  end
  return run
end

return values
