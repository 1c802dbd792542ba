SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.visits (
    id bigint NOT NULL,
    visit text NOT NULL,
    at timestamp with time zone,
    team text,
    ms integer
);
CREATE FUNCTION public.new_rows() RETURNS TABLE(n integer, at timestamp with time zone, team text, ms integer)
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT n.n,
     (('2024-05-01 00:00:00+00'::timestamp with time zone + (((n.n % 3))::double precision * '24:00:00'::interval)) + (((n.n % 4))::double precision * '00:25:00'::interval)),
     (ARRAY['a'::text, 'b'::text, NULL::text, 'a'::text, 'b'::text])[(1 + (n.n % 5))] AS "array",
     ((n.n * 7) + (( SELECT count(*) AS count
            FROM public.visits))::integer)
    FROM generate_series(1, 24) n(n);
END;
CREATE SEQUENCE public.ticks
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE FUNCTION public.stamp() RETURNS timestamp with time zone
    LANGUAGE sql
    RETURN ('2024-06-01 00:00:00+00'::timestamp with time zone + ((nextval('public.ticks'::regclass))::double precision * '00:00:01'::interval));
CREATE TABLE public.calls (
    at timestamp with time zone,
    team text,
    ms integer
);
CREATE TABLE public.clicks (
    id bigint NOT NULL,
    stamp timestamp with time zone DEFAULT public.stamp(),
    at timestamp with time zone,
    team text,
    ms integer
);
CREATE SEQUENCE public.clicks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.clicks_id_seq OWNED BY public.clicks.id;
CREATE TABLE public.customers (
    id integer NOT NULL,
    plan text NOT NULL
);
CREATE TABLE public.orders (
    id bigint NOT NULL,
    stamp timestamp with time zone DEFAULT public.stamp(),
    at timestamp with time zone,
    team text,
    ms integer
);
CREATE SEQUENCE public.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.orders_id_seq OWNED BY public.orders.id;
CREATE TABLE public.requests (
    id bigint NOT NULL,
    at timestamp with time zone,
    team text,
    customer_id integer,
    path text,
    ms integer
);
CREATE SEQUENCE public.requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.requests_id_seq OWNED BY public.requests.id;
CREATE TABLE public.rules (
    pattern text
);
CREATE TABLE public.small (
    id bigint NOT NULL,
    ms smallint,
    team text
);
CREATE TABLE public.tickets (
    id bigint NOT NULL,
    stamp timestamp with time zone DEFAULT public.stamp(),
    at timestamp with time zone,
    team text,
    ms integer
);
ALTER TABLE ONLY public.tickets REPLICA IDENTITY FULL;
CREATE SEQUENCE public.tickets_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tickets_id_seq OWNED BY public.tickets.id;
CREATE SEQUENCE public.visits_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.visits_id_seq OWNED BY public.visits.id;
ALTER TABLE ONLY public.clicks ALTER COLUMN id SET DEFAULT nextval('public.clicks_id_seq'::regclass);
ALTER TABLE ONLY public.orders ALTER COLUMN id SET DEFAULT nextval('public.orders_id_seq'::regclass);
ALTER TABLE ONLY public.requests ALTER COLUMN id SET DEFAULT nextval('public.requests_id_seq'::regclass);
ALTER TABLE ONLY public.tickets ALTER COLUMN id SET DEFAULT nextval('public.tickets_id_seq'::regclass);
ALTER TABLE ONLY public.visits ALTER COLUMN id SET DEFAULT nextval('public.visits_id_seq'::regclass);
INSERT INTO public.customers VALUES
	(0, 'free'),
	(1, 'free'),
	(2, 'paid');
INSERT INTO public.rules VALUES
	('^/health');
INSERT INTO public.visits VALUES
	(1, 'second 7/1', '2024-05-02 00:25:00+00', 'b', 7),
	(2, 'second 14/2', '2024-05-03 00:50:00+00', NULL, 14),
	(3, 'second 21/3', '2024-05-01 01:15:00+00', 'a', 21),
	(4, 'second 28/4', '2024-05-02 00:00:00+00', 'b', 28),
	(5, 'second 35/5', '2024-05-03 00:25:00+00', 'a', 35),
	(6, 'second 42/6', '2024-05-01 00:50:00+00', 'b', 42),
	(7, 'second 49/7', '2024-05-02 01:15:00+00', NULL, 49),
	(8, 'second 56/8', '2024-05-03 00:00:00+00', 'a', 56),
	(9, 'second 63/9', '2024-05-01 00:25:00+00', 'b', 63),
	(10, 'second 70/10', '2024-05-02 00:50:00+00', 'a', 70),
	(11, 'second 77/11', '2024-05-03 01:15:00+00', 'b', 77),
	(12, 'second 84/12', '2024-05-01 00:00:00+00', NULL, 84),
	(13, 'second 91/13', '2024-05-02 00:25:00+00', 'a', 91),
	(14, 'second 98/14', '2024-05-03 00:50:00+00', 'b', 98),
	(15, 'second 105/15', '2024-05-01 01:15:00+00', 'a', 105),
	(16, 'second 112/16', '2024-05-02 00:00:00+00', 'b', 112),
	(17, 'second 119/17', '2024-05-03 00:25:00+00', NULL, 119),
	(18, 'second 126/18', '2024-05-01 00:50:00+00', 'a', 126),
	(19, 'second 133/19', '2024-05-02 01:15:00+00', 'b', 133),
	(20, 'second 140/20', '2024-05-03 00:00:00+00', 'a', 140),
	(21, 'second 147/21', '2024-05-01 00:25:00+00', 'b', 147),
	(22, 'second 154/22', '2024-05-02 00:50:00+00', NULL, 154),
	(23, 'second 161/23', '2024-05-03 01:15:00+00', 'a', 161),
	(24, 'second 168/24', '2024-05-01 00:00:00+00', 'b', 168),
	(25, 'second 31/1', '2024-05-02 00:25:00+00', 'b', 31),
	(26, 'second 38/2', '2024-05-03 00:50:00+00', NULL, 38),
	(27, 'second 45/3', '2024-05-01 01:15:00+00', 'a', 45),
	(28, 'second 52/4', '2024-05-02 00:00:00+00', 'b', 52),
	(29, 'second 59/5', '2024-05-03 00:25:00+00', 'a', 59),
	(30, 'second 66/6', '2024-05-01 00:50:00+00', 'b', 66),
	(31, 'second 73/7', '2024-05-02 01:15:00+00', NULL, 73),
	(32, 'second 80/8', '2024-05-03 00:00:00+00', 'a', 80),
	(33, 'second 87/9', '2024-05-01 00:25:00+00', 'b', 87),
	(34, 'second 94/10', '2024-05-02 00:50:00+00', 'a', 94),
	(35, 'second 101/11', '2024-05-03 01:15:00+00', 'b', 101),
	(36, 'second 108/12', '2024-05-01 00:00:00+00', NULL, 108),
	(37, 'second 115/13', '2024-05-02 00:25:00+00', 'a', 115),
	(38, 'second 122/14', '2024-05-03 00:50:00+00', 'b', 122),
	(39, 'second 129/15', '2024-05-01 01:15:00+00', 'a', 129),
	(40, 'second 136/16', '2024-05-02 00:00:00+00', 'b', 136),
	(41, 'second 143/17', '2024-05-03 00:25:00+00', NULL, 143),
	(42, 'second 150/18', '2024-05-01 00:50:00+00', 'a', 150),
	(43, 'second 157/19', '2024-05-02 01:15:00+00', 'b', 157),
	(44, 'second 164/20', '2024-05-03 00:00:00+00', 'a', 164),
	(45, 'second 171/21', '2024-05-01 00:25:00+00', 'b', 171),
	(46, 'second 178/22', '2024-05-02 00:50:00+00', NULL, 178),
	(47, 'second 185/23', '2024-05-03 01:15:00+00', 'a', 185),
	(48, 'second 192/24', '2024-05-01 00:00:00+00', 'b', 192),
	(49, 'first 7/1', '2024-05-02 00:25:00+00', 'b', 7);
SELECT pg_catalog.setval('public.clicks_id_seq', 1, false);
SELECT pg_catalog.setval('public.orders_id_seq', 1, false);
SELECT pg_catalog.setval('public.requests_id_seq', 1, false);
SELECT pg_catalog.setval('public.tickets_id_seq', 1, false);
SELECT pg_catalog.setval('public.ticks', 1, false);
SELECT pg_catalog.setval('public.visits_id_seq', 49, true);
ALTER TABLE ONLY public.clicks
    ADD CONSTRAINT clicks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.small
    ADD CONSTRAINT small_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.visits
    ADD CONSTRAINT visits_pkey PRIMARY KEY (id);
