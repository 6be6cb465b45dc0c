"""The English words by which names are told from other words, and sorted into types."""

from memory.indexing.terms import STOP_WORDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TITLES = _words("dr mr mrs ms prof")
PARTICLES = _words("al bin da de del della den der di dos du el la le van von")

GIVEN_NAMES = _words("""
    aaron abdul adam adrian ahmed aisha akira alan albert alejandro alex alexander alexandra ali
    alice alicia amanda amara amir amy ana anders andre andrea andrew andy angela anil anita ann
    anna anne anthony antonio anya arjun arthur ashley astrid barbara beatriz ben benjamin beth
    bob brian bruno carl carla carlos carmen carol catherine charles charlie charlotte chen chloe
    chris christina christopher claire clara dan dana daniel daniela dave david deepak diana diego
    dmitri eduardo elena eli elizabeth ella emily emma eric erik erin ethan eva eve farah fatima
    felix fernando fiona francesca francisco fred gabriel gary george giulia greg hana hannah hans
    harry hassan heidi helen henry hiro hiroshi hugo ian ibrahim igor ines ingrid irene irina isaac
    isabel ivan jack jacob jake james jamie jane jason javier jean jeff jen jennifer jenny jessica
    jim joe johan john jonas jonathan jorge jose joseph josh juan judy julia julie karen karim kate
    katie ken kenji kevin kim kofi kwame lars laura lauren layla lee lena leo li liam lin linda lisa
    lucas lucia lucy luis luke marco marcus margaret maria marie mario marta martin mary mateo matt
    matthew maya megan mei mia michael michelle miguel mike mohamed mohammed monica nadia nancy
    naomi natalia natalie nathan neha nick nicole nina noah noor nora olga oliver olivia omar oscar
    pablo patricia patrick paul paula pedro peter philip pierre priya rachel rafael rahul raj ravi
    rebecca ricardo richard rita rob robert rohan rosa ruth ryan sam samantha samir samuel sandra
    sanjay sara sarah scott sean sergei simon sofia sophia sophie stefan stephen steve steven susan
    sven tanya tara tariq ted teresa theo thomas tina tom tomas tony vera victor vikram wei william
    yara yuki yusuf zara zoe
""")

TECHNOLOGIES = _words("""
    airflow android ansible apache argocd athena auth0 aws azure bigquery bitbucket cassandra
    celery clickhouse cloudflare cloudfront confluence databricks datadog dbt debian django docker
    dynamodb ec2 eks elasticsearch etcd fastapi fastly figma firebase flink gcp github gitlab gke
    grafana graphql hadoop haproxy heroku hubspot ios istio java javascript jenkins jira k8s kafka
    keycloak kibana kotlin kubernetes linux mariadb memcached mongodb mysql netlify nginx node.js
    npm okta opensearch pagerduty pgbouncer postgres postgresql prometheus pytest python pytorch
    rabbitmq rds redis redshift s3 salesforce sendgrid shopify snowflake splunk sqlite sqs
    terraform twilio typescript ubuntu valkey vercel webpack zendesk zookeeper
""")
# These name a system only with their capital.
EVERYDAY_TECHNOLOGIES = _words("""
    consul envoy flask helm lambda looker notion oracle rails react ruby rust sentry slack spark
    stripe swift tableau vault windows zoom
""")

# "the billing service" is a name, as `billing-service` is.
SYSTEM_NOUNS = _words("""
    api app backend broker bucket cache cluster daemon dashboard database db frontend gateway
    pipeline proxy queue repo repository scheduler server service warehouse worker
""")
SYSTEM_PARTS = SYSTEM_NOUNS | _words("""
    admin agent auth bot canary cdn ci cli consumer controller core cron dev engine etl exporter
    gw importer indexer ingest job lb lib manager monitor portal primary processor prod production
    replica router runner sdk srv staging store svc sync ui web
""")
ENVIRONMENTS = _words("canary dev development prod production qa sandbox staging test")
PROJECT_NOUNS = _words("initiative launch migration program programme project rewrite rollout")
TEAM_NOUNS = _words("guild squad team")
OTHER_NOUNS = _words("""
    airport avenue bank bay beach canyon center centre city club college company corp day group
    hospital inc institute island labs lake ltd mountains museum park river road school street
    systems technologies university valley
""")

PERSON_VERBS = _words("""
    agreed approved approves asked asks believes confirmed decided explained joined leads likes
    lives loves maintains manages mentioned noted owns prefers proposed reported reviewed reviews
    said says signed suggested thinks told wants wrote
""")
PERSON_CUES = _words("""
    ask asked brother cc colleague contact daughter dear email engineer friend hello hey hi husband
    lead manager met page paged ping pinged sister son tell thanks told wife
""")
TALKING = _words("chatted met speak speaking spoke talk talked talking")

CALENDAR = _words("""
    january february march april may june july august september october november december jan feb
    mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday
    sunday mondays tuesdays wednesdays thursdays fridays saturdays sundays mon tue wed thu fri sat
    sun today tomorrow tonight yesterday
""")

# Words that often begin a sentence or a heading, or describe a system without naming it.
COMMON = (
    STOP_WORDS
    | CALENDAR
    | _words("""
    above according action add agent alert almost already although always amazing another answer
    anyone anything anyway around assistant avoid awesome back bad based below best better between
    big block bring bug build bump bye call cause change check cheers client close code company
    config confirm congrats contact context cool copy create current customer data dear decision
    default delete deploy despite disable done drop due early either else email enable ensure entire
    error even every everybody everyone everything except existing external fact fail few final
    finance find first fix follow found full fyi get give glad go goal good got great happy hello
    help hey hi high hope however important incident install instead internal issue items keep last
    later latest legacy legal lesson let like local long look love low made main make management
    manager many maybe meanwhile meet meeting merge met might migrate move much must need neither
    never new next nice nobody none note notes nothing now often oh ok okay old one open otherwise
    outcome over overall page pause people per perhaps pin ping plan please policy prefer previous
    primary private problem project public put question ran re read real release remember reminder
    remote remove replace report restart result retry revert review right roll root rotate rule run
    said say second security see send sent separate set several shared since single slow small
    somebody someone something sometimes soon sorry sounds start status step steps still stop
    summary support sure switch system take talk task team tell test thank thanks third though three
    thus todo told took try turn two unless update upgrade upon use user using verify via wait want
    warning watch well whenever whether whole within without work wow write wrong yeah yep yes yet
    """)
)
# Capitals that name a kind of thing, not one thing.
GENERIC = _words("""
    ai api apis ceo cfo ci cli cpu csv cto db dns eod eta eu gb gpu html http https id ids ip json
    kb llm mb mfa oom pdf pm pr prs qa ram rest sdk sla slo sql sre ssh ssl sso tb tcp tls ttl tv
    ui url usd utc ux vm vp vpn xml yaml
""")
