-- What the AI core's counters count, and the ratios that Ascend's own tools make of them. To add one:
--   lutra new override formats/ascend/ratios
--
-- A ratio is the sum of the events in its list, over the cycles or else over the event `per`. It is given if the
-- capture counted all of those. Of two with one name, the first that can be given counts.
return {
  { "vec_ratio", 0x8 },
  { "mac_ratio", 0xa },
  { "mac_ratio", 0x416, 0x417 },
  { "scalar_ratio", 0x9 },
  { "mte1_ratio", 0xb },
  { "mte1_ratio", 0x302 },
  { "mte2_ratio", 0xc },
  { "mte3_ratio", 0xd },
  { "fixpipe_ratio", 0x303 },
  { "icache_miss_rate", 0x55, per = 0x54 },
  { "mac_fp16_ratio", 0x49 },
  { "mac_int8_ratio", 0x4a },
  { "vec_fp32_ratio", 0x4b },
  { "vec_fp16_ratio", 0x4c, 0x4d },
  { "vec_int32_ratio", 0x4e },
  { "vec_misc_ratio", 0x4f },
  { "vec_bankgroup_cflt_ratio", 0x64 },
  { "vec_bank_cflt_ratio", 0x65 },
  { "vec_resc_cflt_ratio", 0x66 },
}
