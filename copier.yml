_min_copier_version: "9.19.1"
_subdirectory: template

# Square brackets leave dbt's Jinja and GitHub's ${{ }} alone.
_envops:
  block_start_string: "[%"
  block_end_string: "%]"
  variable_start_string: "[["
  variable_end_string: "]]"
  comment_start_string: "[#"
  comment_end_string: "#]"
  keep_trailing_newline: true
  lstrip_blocks: true
  trim_blocks: true
  undefined: jinja2.StrictUndefined

# The team owns these paths: an update never changes, deletes or brings back a file in them.
# The leading slash matters, or `snapshots` would also match kit/macros/snapshots.
# An update also renders these patterns with the old release's answers, so they may use no newer name.
_exclude:
  - __pycache__
  - .ruff_cache
  - |
    [% if _copier_operation == 'update' %]
    /README.md
    /models/**
    /snapshots/**
    /samples/**
    /scenarios/**
    [% if examples and had_examples is false %]
    [% for path in example_paths %]
    !/[[ path ]]
    !/[[ path ]]/**
    [% endfor %]
    [% endif %]
    [% endif %]
_skip_if_exists:
  - /README.md
  - /models/**
  - /snapshots/**
  - /samples/**
  - /scenarios/**
  - /.github/actionlint.yaml
  - "[[ '/profiles.yml' if keeps_profile | default(false) else '' ]]"

_external_data:
  recorded: "[[ _copier_conf.answers_file ]]"
  profiles: profiles.yml
  settings: dbt_project.yml

_message_after_copy: |

  Your project is ready. Next:

      cd "[[ _copier_conf.dst_path ]]"
      git init --initial-branch=main
      uv run dbt-local build
      git add --all
      git commit -m "Start the dbt project"

_message_after_update: "[% include 'partials/after_update.jinja' %]"

# The questions.

project_name:
  type: str
  help: What is the dbt project called? This is also the name of its profile.
  default: >-
    [% from 'partials/answers.jinja' import project_name_from %][[ project_name_from(_folder_name) ]]
  validator: |
    [% from 'partials/answers.jinja' import data_fault, project_name_fault %]
    [[ data_fault(_copier_conf.data) or project_name_fault(project_name) ]]

gcp_project:
  type: str
  help: In which Google Cloud project do development and CI build? You can change this later.
  default: my-gcp-project
  validator: |
    [% from 'partials/answers.jinja' import gcp_project_fault %]
    [[ gcp_project_fault(gcp_project) ]]

gcp_project_prod:
  type: str
  help: In which Google Cloud project does production build? Leave this empty for the same one.
  default: ""
  validator: |
    [% from 'partials/answers.jinja' import gcp_project_fault %]
    [[ gcp_project_prod and gcp_project_fault(gcp_project_prod) ]]

location:
  type: str
  help: In which BigQuery location is your data?
  default: asia-northeast1
  validator: |
    [% if not location | regex_search('(?i)^(us|eu|[a-z]+(-[a-z]+)+-?[0-9]+)\\Z') %]
    "[[ location ]]" is not a BigQuery location. Use US, EU or a region such as asia-northeast1 (Tokyo).
    [% endif %]

dataset:
  type: str
  help: What is production's dataset called? Every other dataset's name starts with this.
  default: "[[ project_name ]]"
  validator: |
    [% from 'partials/answers.jinja' import dataset_fault %]
    [[ dataset_fault(dataset) ]]

time_zone:
  type: str
  help: In which time zone do the history views show times?
  default: Asia/Tokyo
  validator: |
    [% from 'partials/answers.jinja' import time_zone_fault %]
    [[ time_zone_fault(time_zone) ]]

author:
  type: str
  help: Who is named as the author of the generated models?
  default: "@data-team"
  validator: |
    [% if not author or author != author | trim or not author.replace('\u3000', ' ').isprintable() %]
    [[ author | pprint ]] cannot be an author. Use one line of text with no space at either end, such as @data-team.
    [% endif %]

created_on:
  type: str
  help: On which date were the generated models created?
  default: "[[ '%Y-%m-%d' | strftime ]]"
  validator: |
    [% from 'partials/answers.jinja' import date_fault %]
    [[ date_fault(created_on) ]]

source_dataset:
  type: str
  help: Which dataset holds your first source's tables?
  default: raw
  validator: |
    [% from 'partials/answers.jinja' import dataset_fault %]
    [% if source_dataset | lower == 'example' %]
    "[[ source_dataset ]]" is the name of the examples' source. Answer raw, and add yours later with dbt-add.
    [% endif %]
    [[ dataset_fault(source_dataset) ]]

source_tables:
  type: str
  help: Which of its tables do you want as stubs in sources.yml? Separate them with commas or spaces.
  default: ""
  validator: |
    [% for table in source_tables | regex_findall('[^\\s,、，]+') if not table | regex_search('^[\\w-]{1,200}\\Z') %]
    "[[ table ]]" is not a table name. Give names without their dataset, in letters, digits, _ and -: orders, items
    [% endfor %]

ci:
  type: str
  help: Where does your CI run?
  choices: [github, gitlab, none]
  default: github

language:
  type: str
  help: In which language do you want the README, the guide and the descriptions?
  choices:
    English: en
    日本語: ja
  default: en

examples:
  type: bool
  help: Do you want the two worked examples? They build on the local warehouse only.
  default: true

# Never asked, but recorded, so that both sides of every later merge agree.

# Gives the tools an environment of their own, so that the team's pins cannot conflict with theirs. Adoption sets it.
separate_tools:
  type: bool
  ask: false
  default: false

# Leaves the template's on-run-end out of a dbt_project.yml that has one already.
has_own_run_end:
  type: bool
  ask: false
  default: "[% from 'partials/found.jinja' import has_own_run_end with context %][[ has_own_run_end() ]]"

# Keeps tools/ in macro-paths for as long as the team has macros of its own there.
has_macros_in_tools:
  type: bool
  ask: false
  when: &in_tools "[% from 'partials/found.jinja' import has_macros_in_tools with context %][[ has_macros_in_tools() ]]"
  default: *in_tools

# Never asked or recorded.

text:
  when: false
  type: yaml
  default: "[% include 'locales/' ~ language ~ '/text.yml' %]"

source_folder:
  when: false
  type: str
  # Windows reserves these names for devices.
  default: "[[ source_dataset | regex_replace('(?i)^(con|prn|aux|nul|com[0-9]|lpt[0-9])$', '\\\\1_') ]]"

example_paths:
  when: false
  type: yaml
  default:
    - models/history/example
    - models/marts/user_name_history_incremental.sql
    - models/marts/user_name_history_incremental.yml
    - models/staging/example
    - samples/example
    - scenarios/example.yml
    - snapshots/example

# The answers before an update, and null in a new project.
had_examples:
  when: false
  type: yaml
  default: "[% from 'partials/found.jinja' import recorded with context %][[ recorded('examples') ]]"

had_ci:
  when: false
  type: yaml
  default: "[% from 'partials/found.jinja' import recorded with context %][[ recorded('ci') ]]"

keeps_profile:
  when: false
  type: bool
  default: "[% from 'partials/found.jinja' import keeps_profile with context %][[ keeps_profile() ]]"

replaced_profile:
  when: false
  type: str
  default: "[% from 'partials/found.jinja' import replaced_profile with context %][[ replaced_profile() ]]"
