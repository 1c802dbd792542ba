select b.build_id as build, regexp_replace(m.class_name, '/[^/]*$', '') as package, count(*) as methods,
       sum(m.probes_count) as probes, coalesce(sum(bit_count(c.probes)), 0) as covered,
       round(100.0 * coalesce(sum(bit_count(c.probes)), 0) / sum(m.probes_count), 1) || '%' as coverage
from metrics.build_methods b
join metrics.methods m using (group_id, app_id, method_id)
left join (select group_id, app_id, build_id, method_id, bit_or(probes) as probes
           from metrics.build_method_coverage group by 1, 2, 3, 4) c using (group_id, app_id, build_id, method_id)
group by 1, 2 order by 1, 2
