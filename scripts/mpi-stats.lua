local lutra = require "lutra"
local mpi = require "lutra.analyses.mpi"

---@class lutra.MpiStatsOptions: lutra.Options
---@field show? string

local SHOWN = 32 -- rows of a long table

-- A long table is cut to its first rows by `order`.
-- stylua: ignore
local VIEWS = {
  { name = "ranks",       rows = mpi.ranks,       title = "Ranks",             order = "-flops" },
  { name = "matrix",      rows = mpi.matrix,      title = "Who sends to whom", order = "-bytes" },
  { name = "sizes",       rows = mpi.sizes,       title = "Message sizes" },
  { name = "collectives", rows = mpi.collectives, title = "Collectives: the calls of all ranks, and what they put in" },
}

local UNKNOWN = "human|or unknown"
local FILTERS =
  { bytes = UNKNOWN, bytes_sent = UNKNOWN, up_to = UNKNOWN, flops = ".0", load = ".4" }

---@param file file*
---@param trace lutra.Trace
local function write_all(file, trace)
  for _, view in ipairs(VIEWS) do
    local rows, title = view.rows(trace), view.title
    if view.order and #rows > SHOWN then
      title = ("%s: the top %d of %d"):format(title, SHOWN, #rows)
      rows = rows:sort(view.order):head(SHOWN):with_note(rows:notes())
    end
    if #rows > 0 then
      file:write(title, "\n")
      rows:write(file, "table", FILTERS)
      file:write "\n"
    end
  end
  local busiest = mpi.ranks(trace):sort("-flops"):record()
  if busiest.load then
    file:write(
      ("Imbalance (max/mean flops): %.4f, at rank %d\n"):format(busiest.load, busiest.rank)
    )
  else
    file:write "No flops\n"
  end
end

return lutra.command {
  summary = "SimGrid: who sends what to whom, and how even the load is",
  group = "time",
  description = "--where, --sort and --top apply to the table of ranks, or to the one that --show names.",
  input = {
    name = "LIST",
    default = "-",
    help = "a list of the ranks' files, or one shared trace",
  },
  needs = {
    "ranks",
    "messages",
    "collectives",
    may_be_empty = true,
    instead = "for a Paje trace, try lutra mpi-waits or lutra top",
  },
  common = { "where", "sort", top = 0 },
  answer_columns = {},
  options = {
    {
      "--show",
      choices = { "ranks", "matrix", "sizes", "collectives" },
      help = "show only this table, in full (default: all in text output, otherwise ranks)",
    },
  },
  ---@param options lutra.MpiStatsOptions
  run = function(trace, options)
    local is_narrowed = options.where
      or options.having
      or options.sort
      or options.top < math.maxinteger
    if not (options.show or is_narrowed) then
      return mpi.ranks(trace), function(file)
        write_all(file, trace)
      end
    end
    for _, view in ipairs(VIEWS) do
      if view.name == (options.show or "ranks") then
        local rows = view.rows(trace):arranged({ having = options.where }):listed(options)
        return rows, function(file)
          rows:write(file, "table", FILTERS)
        end
      end
    end
  end,
}
