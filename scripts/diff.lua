local lutra = require "lutra"
local threads = require "lutra.models.kernel.threads"
local with_short_names = require "lutra.layouts.kernel-names"

local OF_SPANS =
  { count = "count", total = "sum", mean = "mean", p50 = "p50", p99 = "p99", max = "max" }
local THREAD_TIMES = { running = true, runnable = true, sleeping = true, blocked = true }

---A trace's `value` for each key.
---@param trace lutra.Trace
---@param options table
---@return lutra.Table
---@return integer # how many slices are left out because they repeat others
local function measured(trace, options)
  local name, metric =
    options.table or THREAD_TIMES[options.metric] and "threads" or "slices", options.metric
  local rows
  local repeats = 0
  if name == "threads" then
    local asked = { from = options.from, to = options.to, where = options.where, top = 0 }
    asked.process, asked.thread = options.process, options.thread
    rows = trace:run("threads", asked)
    metric = metric == "total" and "running" or metric
  else
    rows = trace:narrow(trace:owned_by(trace:need(name), options), options)
    if name == "slices" and not options.all then
      rows, repeats = trace:without_repeats(rows)
    end
  end
  if OF_SPANS[metric] and not rows:has(metric) or metric == "count" then
    if metric ~= "count" and not rows:has "dur" then
      lutra.fail(("the table %s has no dur; name one of its columns with --metric"):format(name), 2)
    end
    local measure = metric == "count" and "" or trace:measure(name)
    return rows:group(options.by, { _value = ("%s(%s)"):format(OF_SPANS[metric], measure) }),
      repeats
  end
  rows = rows:with { _value = metric }
  local kind = rows:select("_value"):columns()[1].type
  if kind == "symbol" or kind == "text" or kind == "bool" then
    lutra.fail(("--metric must give numbers, and '%s' does not"):format(metric), 2)
  end
  return rows:group(options.by, { _value = "sum(_value)" }), repeats
end

---@param before lutra.Table
---@param after lutra.Table
---@return lutra.Table
local function compared(before, after)
  if before:unit "_value" ~= after:unit "_value" and #before > 0 and #after > 0 then
    lutra.fail "only one of the traces counts ticks of unknown length, so they cannot be compared"
  end
  local keys = {}
  for index, column in ipairs(before:drop("_value"):columns()) do
    keys[index] = column.name
  end
  return before
    :with("_first = true")
    :concat(after)
    :group(keys, {
      "before = first(_first and _value)",
      "after = first(not _first and _value)",
      "change = (after or 0) - (before or 0)",
      "percent = percent(100 * (change / abs(before)))",
      "status = count(_first) == 0 and 'new' or count(not _first) == 0 and 'gone'",
    })
    :sort "-abs(change)"
end

---@param rows lutra.Table
---@param text string # a share of the first trace's sum, or an amount
---@return number
local function floor_of(rows, text)
  local share = tonumber(text:match "^(.*)%%$" or "")
  return share and math.abs(rows:value "sum(before) or 0") * share / 100
    or tonumber(text)
    or lutra.duration(text)
    or lutra.fail(("--floor must be a share, a time or a number, not '%s'"):format(text), 2)
end

---@param rows lutra.Table
---@param options table
---@return string?
local function verdict(rows, options)
  local limits = { over = options.fail_over, floor = floor_of(rows, tostring(options.floor)) }
  if not limits.over then
    return nil
  end
  local grown =
    rows:where("change > 0 and after >= $floor and (percent > $over or not percent)", limits)
  local gone = rows:value "100 * (sum(status == 'gone' and abs(before)) / sum(abs(before)))" or 0
  if #grown > 0 then
    local key, growth = grown:get(grown:columns()[1].name), grown:get "percent"
    return ("keys that grew by more than %g%%: %d; most of all %s (%s)"):format(
      limits.over,
      #grown,
      key == nil and "the one with no name" or tostring(key),
      growth and "+" .. lutra.show(growth, "percent") or "new"
    )
  elseif rows:value "count(not status)" == 0 then
    return "no key is in both traces, so nothing was compared"
  elseif gone > 50 then
    return ("keys with %s of the first trace's sum are gone from the second, so most was not compared"):format(
      lutra.show(gone, "percent")
    )
  end
end

return lutra.command {
  summary = "What changed between two traces, largest change first",
  description = "A metric is count, total, mean, p50, p99 or max of the durations; running, runnable, "
    .. "sleeping or blocked, of threads; or any column or expression, which is summed.",
  input = { name = "A", help = "the trace before" },
  common = { "from", "to", "where", "process", "thread", "top" },
  options = {
    { "other", type = "trace", required = true, value = "B", help = "the trace after" },
    { "--by", type = "columns", default = "name", value = "COLUMNS", help = "the key" },
    { "--metric", type = "expression", default = "total", help = "what to compare" },
    {
      "--table",
      value = "NAME",
      help = "whose rows (default: slices, or threads for their metrics)",
    },
    { "--all", type = "flag", help = "also compare slices that only repeat the time of others" },
    {
      "--fail-over",
      type = "percent",
      value = "N%",
      help = "exit 3 if any key grew by more, or most was not compared",
    },
    {
      "--floor",
      default = "0.1%",
      value = "AMOUNT",
      help = "keys under this never fail: a share of A's sum, or such as 1ms",
    },
  },
  run = function(trace, options)
    local before, repeats = measured(trace, options)
    local after, more_repeats = measured(options.other, options)
    local rows = compared(before, after)
    local is_of_waits = options.metric == "runnable" or options.metric == "sleeping"
    local caveat = is_of_waits and (threads.caveat(trace) or threads.caveat(options.other)) or nil
    if repeats + more_repeats > 0 then
      caveat = "Slices that only repeat the time of others are left out; --all compares them."
    end
    return rows:with_note(caveat):top(options.top),
      function(file)
        local changed = rows:where "change ~= 0 or status"
        file:write(
          #changed == 0 and "No change" or ("Changed: %d"):format(#changed),
          (", of %d keys\n"):format(#rows)
        )
        if #changed > 0 then
          local shown = changed:with_note(caveat):top(options.top)
          local is_of_slices = (options.table or "slices") == "slices"
            and not THREAD_TIMES[options.metric]
          shown = is_of_slices and with_short_names(shown, trace.slices, options.other.slices)
            or shown
          shown:write(file, "table", { change = "human|signed", percent = "human|signed" })
        end
      end,
      verdict(rows, options)
  end,
}
