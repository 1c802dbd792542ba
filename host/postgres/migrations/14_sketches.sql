-- Oldest release: 0.1.0

-- Aggregates that merge the sketches of `rollup`. They read no table, so a role needs only `usage` on the schema.

-- A float from its eight bytes, least significant first.
create function millrace.sketch_float(image bytea, at int) returns float8
language plpgsql immutable strict parallel safe as $$
declare
    bits bigint := 0;
    exponent int;
begin
    for byte in reverse 7..0 loop
        bits := bits << 8 | get_byte(image, at + byte);
    end loop;
    exponent := bits >> 52 & 2047;
    return ((bits & 4503599627370495) / 4503599627370496::float8 + sign(exponent))
           * 2::float8 ^ (greatest(exponent, 1) - 1023) * case when bits < 0 then -1 else 1 end;
end $$;

-- The state is the rank, the least and the greatest value, and the count of zeros. Then come the counts of the buckets
-- 0, -1, 1, -2 and so on, each for positive and then for negative values. Counts are changed in place.
--
-- A DDSketch is a series of blocks, each after a byte that says what it is. Its integers have seven bits to a byte,
-- least significant first. A count is the float `count + 1`, without the leading bits and trailing zeros, likewise.
create function millrace.quantile_add(state float8[], sketch bytea, rank float8) returns float8[]
language plpgsql immutable parallel safe as $$
declare
    -- Unpacked once, rather than for each byte.
    image bytea := sketch || ''::bytea;
    at int := 0;
    block int;
    byte int;
    -- How many integers come before the next count.
    integers int;
    counts bigint;
    number bigint;
    shift int;
    bucket int;
    stride int;
    slot int;
    count float8;
    unit float8;
    has_mapping boolean := false;
begin
    if image is null or rank is null then
        return state;
    elsif rank not between 0 and 1 then
        raise 'the rank % is not between 0 and 1', rank using errcode = 'numeric_value_out_of_range';
    elsif state is null then
        state := array[rank, null, null, 0];
    elsif state[1] <> rank then
        raise 'the rank must be the same for all rows of a group' using errcode = 'invalid_parameter_value';
    end if;
    while at < length(image) loop
        block := get_byte(image, at);
        at := at + 1;
        counts := 0;
        integers := 0;
        if block in (132, 136, 140) then
            -- The sum, the least and the greatest value.
            if block = 136 then
                state[2] := least(state[2], millrace.sketch_float(image, at));
            elsif block = 140 then
                state[3] := greatest(state[3], millrace.sketch_float(image, at));
            end if;
            at := at + 8;
        elsif block = 14 and at + 16 <= length(image) then
            -- The mapping of values to buckets: cubic, for an accuracy of 1%.
            has_mapping := abs(ln(millrace.sketch_float(image, at)) / ln(2::float8) - ln(1.01::float8 / 0.99) / 0.7) < 1e-9;
            at := at + 16;
        elsif block in (4, 160) then
            -- The count of zeros, or of all values.
            counts := 1;
        elsif block in (5, 7, 9, 11, 13, 15) and has_mapping then
            -- Buckets, after their number: each a step and a count, each a step, or a first one, a stride and counts.
            counts := null;
            integers := case when block >= 13 then 3 else 2 end;
            bucket := 0;
            stride := 0;
        else
            has_mapping := false;
            exit;
        end if;
        while counts is null or counts > 0 loop
            while integers > 0 loop
                number := 0;
                shift := 0;
                loop
                    byte := get_byte(image, at);
                    at := at + 1;
                    number := number | ((byte & 127)::bigint << shift);
                    exit when byte < 128;
                    shift := shift + 7;
                end loop;
                integers := integers - 1;
                if counts is null then
                    counts := number;
                elsif block >= 13 and integers = 0 then
                    stride := (number >> 1) # -(number & 1);
                else
                    bucket := bucket + ((number >> 1) # -(number & 1));
                end if;
            end loop;
            count := 1;
            if block <> 9 and block <> 11 then
                byte := get_byte(image, at);
                at := at + 1;
                unit := (1::bigint << (byte >> 1 & 63))::float8 / 2;
                count := unit * (2 + (byte & 1)) - 1;
                while byte >= 128 loop
                    byte := get_byte(image, at);
                    at := at + 1;
                    unit := unit / 128;
                    count := count + unit * (byte & 127);
                end loop;
            end if;
            if block = 4 then
                state[4] := state[4] + count;
            elsif block <> 160 then
                if abs(bucket) > 40000 then
                    raise 'the sketch is damaged' using errcode = 'invalid_binary_representation';
                end if;
                slot := 5 + 2 * ((bucket << 1) # (bucket >> 31)) + (block >> 1 & 1);
                state[slot] := coalesce(state[slot], 0) + count;
                bucket := bucket + stride;
                integers := (block < 13)::int;
            end if;
            counts := counts - 1;
        end loop;
    end loop;
    if not has_mapping then
        raise 'the value is not a sketch that `quantile` made' using errcode = 'invalid_binary_representation';
    end if;
    return state;
end $$;

create function millrace.quantile_result(state float8[]) returns float8
language plpgsql immutable strict parallel safe as $$
declare
    total float8 := (select sum(count) from unnest(state[4:]) count);
    wanted float8 := ceil(state[1] * total);
    side int;
    logarithm float8;
    fraction float8;
begin
    if total = 0 or wanted <= 1 then
        return state[2];
    elsif wanted >= total then
        return state[3];
    end if;
    select sign, bucket * ln(1.01::float8 / 0.99) / 0.7 into side, logarithm
    from (select sign, bucket, sum(count) over (order by sign, sign * bucket) as seen
          from (select 1 - 2 * ((slot - 1) & 1)::int as sign, ((slot - 1) >> 2) # -((slot - 1) >> 1 & 1) as bucket, count
                from unnest(state[5:]) with ordinality as bucket (count, slot) where count > 0
                union all select 0, 0, state[4]) as buckets) as running
    where seen >= wanted order by sign, sign * bucket limit 1;
    -- The mapping takes a cubic for the logarithm between two powers of two. Newton's method undoes it.
    fraction := logarithm - floor(logarithm);
    for step in 1..8 loop
        fraction := fraction - (((6 * fraction - 21) * fraction + 50) * fraction - 35 * (logarithm - floor(logarithm)))
                               / ((18 * fraction - 42) * fraction + 50);
    end loop;
    return least(greatest(side * (1 + fraction) * 1.01 * 2::float8 ^ least(floor(logarithm), 1022), state[2]), state[3]);
end $$;

create aggregate millrace.quantile(sketch bytea, rank float8) (
    sfunc = millrace.quantile_add, stype = float8[], finalfunc = millrace.quantile_result, parallel = safe, sspace = 16384
);

-- A HyperLogLog sketch has a list of coupons, or 16,384 registers of four bits above a base, and coupons for those that
-- overflow. A coupon is 26 bits of a value's hash, of which the last 14 name a register, and 6 bits to put in that.
create function millrace.sketch_coupons(lists varbit[]) returns setof int
language sql immutable strict parallel safe as $$
    select (word >> 24 & 255) | (word >> 8 & 65280) | (word << 8 & 16711680) | (word << 24)
    from (select distinct substring(list from at for 32)::bit(32)::int as word
          from unnest(lists) list, generate_series(1, length(list), 32) at) as words
$$;

-- The first 64 items of the state are the greatest registers of the sketches with each base. Once there are any, the
-- next has the top bit of each register set. Lists of coupons follow.
create function millrace.distinct_count_add(state varbit[], sketch bytea) returns varbit[]
language plpgsql immutable parallel safe as $$
declare
    image bytea := sketch || ''::bytea;
    coupons_at int;
    base int;
    held varbit;
    fresh varbit;
    differ varbit;
    wins varbit;
    tops varbit;
    coupons int[];
begin
    if image is null then
        return state;
    end if;
    -- Version 1 of family 7, with 2^14 registers, as a list, a set or registers.
    if length(image) >= 8 and substring(image from 2 for 3) = '\x01070e'::bytea then
        coupons_at := case get_byte(image, 7) when 0 then 8 when 1 then 12 when 2 then 40 + 8192 end;
    end if;
    if coupons_at is null or length(image) < coupons_at or length(image) % 4 <> 0 then
        raise 'the value is not a sketch that `distinct` made' using errcode = 'invalid_binary_representation';
    end if;
    if state is null then
        state := array_fill(null::varbit, array[65]);
    end if;
    if get_byte(image, 7) = 2 then
        base := get_byte(image, 6) & 63;
        fresh := ('x' || encode(substring(image from 41 for 8192), 'hex'))::varbit;
        held := state[base + 1];
        if held is null then
            state[base + 1] := fresh;
            state[65] := ('x' || repeat('8', 16384))::varbit;
        else
            -- All registers at once: in each, the highest bit that differs says which is greater.
            tops := state[65];
            differ := held # fresh;
            wins := fresh & differ;
            wins := wins | ((~differ) & (wins << 1));
            differ := differ | (differ << 1);
            wins := (wins | ((~differ) & (wins << 2))) & tops;
            wins := wins | (wins >> 1);
            wins := wins | (wins >> 2);
            state[base + 1] := held # ((held # fresh) & wins);
        end if;
    end if;
    if length(image) > coupons_at then
        state[cardinality(state) + 1] := ('x' || encode(substring(image from coupons_at + 1), 'hex'))::varbit;
    end if;
    -- To bound the state, coupons are made distinct. Once they are too many to count, only each register's best stays.
    if cardinality(state) > 65 + 256 then
        coupons := array(select millrace.sketch_coupons(state[66:]));
        if cardinality(coupons) > 20000 then
            coupons := array(select (max(coupon >> 26 & 63) << 26) | (coupon & 16383)
                             from unnest(coupons) coupon group by coupon & 16383);
            state[1] := coalesce(state[1], repeat('0', 65536)::varbit);
            state[65] := ('x' || repeat('8', 16384))::varbit;
        end if;
        state := state[:65] || (
            select string_agg(concat(coupon::bit(8), (coupon >> 8)::bit(8), (coupon >> 16)::bit(8), (coupon >> 24)::bit(8)), '')::varbit
            from unnest(coupons) coupon);
    end if;
    return state;
end $$;

-- Up to 20,000 coupons are counted. Registers are read by Ertl's improved estimator, which needs no table of biases.
create function millrace.distinct_count_result(state varbit[]) returns bigint
language plpgsql immutable parallel safe as $$
declare
    coupons int[] := array(select millrace.sketch_coupons(state[66:]));
    empty float8;
    harmonic float8;
    power float8;
    weight float8 := 1;
begin
    if state[65] is null and cardinality(coupons) <= 20000 then
        return cardinality(coupons);
    end if;
    select 1 - count(*) filter (where value > 0) / 16384::float8, sum(0.5::float8 ^ value) filter (where value > 0)
    into empty, harmonic
    from (select max(value) as value
          -- The first of two registers is in the low half of their byte.
          from (select register, base - 1 + substring(registers from (register # 1) * 4 + 1 for 4)::bit(4)::int as value
                from unnest(state[:64]) with ordinality as held (registers, base), generate_series(0, 16383) register
                where registers is not null
                union all select coupon & 16383, coupon >> 26 & 63 from unnest(coupons) coupon) as candidates
          group by register) as merged;
    if empty = 1 then
        return 0;
    end if;
    power := empty;
    while power > 1e-20 loop
        power := power * power;
        empty := empty + power * weight;
        weight := weight * 2;
    end loop;
    return 16384::float8 ^ 2 / (2 * ln(2::float8)) / (16384 * empty + harmonic);
end $$;

create aggregate millrace.distinct_count(sketch bytea) (
    sfunc = millrace.distinct_count_add, stype = varbit[], finalfunc = millrace.distinct_count_result, parallel = safe,
    sspace = 262144
);
