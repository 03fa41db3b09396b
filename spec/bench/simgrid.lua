-- Writes a made-up old trace of a ring of ranks, and knows its right totals.

local function generate(path, bytes, seed, ranks)
  ranks = ranks or 16
  math.randomseed(seed)
  assert(require("lfs").mkdir(path .. "_files"))
  local list <close> = assert(io.open(path, "wb"))
  local truth = { rounds = bytes // ranks // 175 + 1, ranks = ranks, flops = 0 }
  for rank = 0, ranks - 1 do
    local file <close> = assert(io.open(("%s_files/%d.txt"):format(path, rank), "wb"))
    local left, right = (rank - 1) % ranks, (rank + 1) % ranks
    list:write(("%s_files/%d.txt\n"):format(path:match "[^/]*$", rank))
    file:write(rank, " init\n")
    for round = 1, truth.rounds do
      local size = 1000 + round % 50
      for _, action in ipairs {
        ("Irecv %d %d 0"):format(left, size),
        ("Isend %d %d 0"):format(right, size),
        "wait",
        "wait",
        ("send %d 200"):format(left),
        ("recv %d 200"):format(right),
      } do
        local flops = math.random(99999)
        truth.flops = truth.flops + flops
        file:write(("%d compute %d\n%d %s\n"):format(rank, flops, rank, action))
      end
    end
    file:write(rank, " barrier\n", rank, " finalize\n")
  end
  return truth
end

return {
  generate = generate,
  lutra = "simgrid-convert in -o out",
  reference = "simgrid/reference/simgrid_convert_TI_traces.py in -o out",
  outputs = "out",
}
