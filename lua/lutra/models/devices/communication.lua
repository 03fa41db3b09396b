-- A kernel is communication if its name holds one of these words, in any case. To add a word:
--   lutra new override models/devices/communication
return {
  "nccl",
  "rccl",
  "cross_device_reduce",
  "allreduce",
  "all_reduce",
  "allgather",
  "all_gather",
  "reducescatter",
  "reduce_scatter",
  "alltoall",
  "all_to_all",
  "all_toall",
  "allto_all",
}
