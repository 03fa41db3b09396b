local lutra = require "lutra"

local BYTES = "bytes = count(not bytes) == 0 and sum(bytes)"
local SHOWN = 32

---@param bytes integer
---@return integer # the power of two that is at least that
local function bucket(bytes)
  local limit = math.min(bytes, 1)
  while limit < bytes do
    limit = limit * 2
  end
  return limit
end

---@param calls lutra.Table # of collectives
---@param what string
---@return string?
local function left_out(calls, what)
  local bytes = calls:value "sum(bytes) or 0"
  if bytes > 0 then
    return ("This leaves out the %s of %s."):format(lutra.show(bytes, "bytes"), what)
  end
end

---@type { name: string, title: string, order?: string, rows: fun(trace: lutra.Trace): lutra.Table }[]
local VIEWS = {
  {
    name = "ranks",
    title = "Ranks",
    order = "-flops",
    rows = function(trace)
      return trace.ranks
        :with({ load = "flops / $mean" }, { mean = trace.ranks:value "mean(flops)" })
        :with_note(left_out(trace.collectives, "collectives"))
    end,
  },
  {
    name = "matrix",
    title = "Who sends to whom",
    order = "-bytes",
    rows = function(trace)
      local pairs_of_ranks = trace.messages:group({ "src", "dst" }, { "messages = count()", BYTES })
      return pairs_of_ranks
        :concat(trace:has "exchanges" and trace.exchanges or nil)
        :group({ "src", "dst" }, { "messages = sum(messages)", BYTES })
        :sort("src", "dst")
        :with_note(
          left_out(
            trace.collectives:where "action ~= 'alltoallv'",
            "collectives other than alltoallv"
          )
        )
    end,
  },
  {
    name = "sizes",
    title = "Message sizes",
    rows = function(trace)
      return trace.messages
        :map("bytes", "up_to:bytes", bucket)
        :group("up_to", { "messages = count()", BYTES })
        :sort "up_to"
    end,
  },
  {
    name = "collectives",
    title = "Collectives: the calls of all ranks, and what they put in",
    rows = function(trace)
      return trace.collectives
        :group("action", { "calls = count()", BYTES, "flops = sum(flops) or 0" })
        :sort "-calls"
    end,
  },
}

local UNKNOWN = "human|or unknown"
local FILTERS =
  { bytes = UNKNOWN, bytes_sent = UNKNOWN, up_to = UNKNOWN, flops = ".0", load = ".4" }

---@param file file*
---@param view table
---@param rows lutra.Table
local function show(file, view, rows)
  local is_long = view.order and #rows > SHOWN
  file:write(view.title, is_long and (": the top %d of %d"):format(SHOWN, #rows) or "", "\n")
  if is_long then
    rows = rows:sort(view.order):head(SHOWN):with_note(rows:notes())
  end
  rows:write(file, "table", FILTERS)
  file:write "\n"
end

return lutra.command {
  summary = "SimGrid: who sends what to whom, and how even the load is",
  group = "time",
  description = "--where, --sort and --top are for one table: the ranks, unless --show names another.",
  input = {
    name = "LIST",
    default = "-",
    help = "a list of the ranks' files, or one shared trace",
  },
  needs = { "ranks", "messages", "collectives", may_be_empty = true },
  common = { "where", "sort", top = 0 },
  answer_columns = {},
  options = {
    {
      "--show",
      choices = { "ranks", "matrix", "sizes", "collectives" },
      help = "one table, whole (default: all for people, else ranks)",
    },
  },
  run = function(trace, options)
    local both = options.where
      and options.having
      and ("(%s) and (%s)"):format(options.where, options.having)
    local order = { having = both or options.where or options.having, sort = options.sort }
    local is_narrowed = order.having or order.sort or options.top < math.maxinteger
    for _, view in ipairs(VIEWS) do
      if view.name == (options.show or is_narrowed and "ranks") then
        local rows = view.rows(trace):arranged(order):top(options.top)
        return rows, function(file)
          rows:write(file, "table", FILTERS)
        end
      end
    end
    local ranks = VIEWS[1].rows(trace)
    return ranks,
      function(file)
        for _, view in ipairs(VIEWS) do
          local rows = view.rows(trace)
          if #rows > 0 then
            show(file, view, rows)
          end
        end
        local busiest = ranks:sort("-flops"):record()
        file:write(
          busiest.load
              and ("Imbalance (max/mean flops): %.4f, at rank %d\n"):format(
                busiest.load,
                busiest.rank
              )
            or "No flops\n"
        )
      end
  end,
}
