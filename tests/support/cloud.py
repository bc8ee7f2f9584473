"""Google Cloud's access control as its documentation describes it, and stand-ins for gcloud and bq that change it."""

import json
from collections import defaultdict
from pathlib import Path

import sqlglot
from sqlglot import exp

from support.markdown import code_blocks
from support.shell import Failed, play


def _bigquery(names):
    return {f"bigquery.{name}" for name in names.split()}


# From "BigQuery IAM roles and permissions". Permissions that no test asks for are left out.
_METADATA = _bigquery("datasets.get tables.get tables.list routines.list")
_VIEWER = _METADATA | _bigquery("tables.getData tables.export")
_EDITOR = _VIEWER | _bigquery("datasets.create tables.create tables.delete tables.update tables.updateData")
_OWNER = _EDITOR | _bigquery(
    "datasets.delete datasets.update tables.setCategory tables.setColumnDataPolicy tables.setIamPolicy "
    "dataPolicies.attach rowAccessPolicies.list rowAccessPolicies.getIamPolicy rowAccessPolicies.create "
    "rowAccessPolicies.setIamPolicy"
)
ROLES = {
    "roles/bigquery.jobUser": _bigquery("jobs.create"),
    "roles/bigquery.user": _bigquery("jobs.create datasets.create datasets.get tables.list routines.list"),
    "roles/bigquery.metadataViewer": _METADATA,
    "roles/bigquery.dataViewer": _VIEWER,
    "roles/bigquery.dataEditor": _EDITOR,
    "roles/bigquery.dataOwner": _OWNER,
    "roles/bigquerydatapolicy.rawDataReader": _bigquery("dataPolicies.getRawData"),
    "roles/datacatalog.categoryFineGrainedReader": {"datacatalog.categories.fineGrainedGet"},
    "roles/datacatalog.viewer": {"datacatalog.taxonomies.get"},
    "roles/resourcemanager.tagUser": {"resourcemanager.tagValueBindings.create"},
    "roles/iam.workloadIdentityUser": {"iam.serviceAccounts.getAccessToken"},
}
# A new dataset's access list, besides its creator: each group as the API names it, as IAM does, and its role.
_GROUPS = [
    ("projectReaders", "projectViewer", "roles/bigquery.dataViewer"),
    ("projectWriters", "projectEditor", "roles/bigquery.dataEditor"),
    ("projectOwners", "projectOwner", "roles/bigquery.dataOwner"),
]
ADMIN = "user:admin@example.com"


def setup_script(root, lists):
    """The script of docs/ci.md, filled in as its steps say."""
    script = next(text for _, text in code_blocks(root / "docs/ci.md", "sh") if "REPOSITORY_ID" in text)
    script = script.replace("=123456789", "=12").replace("=main", "=trunk")
    return script.replace("# Put the lines from kit/ci/setup_lists.py here.", lists)


class Cloud:
    """A dataset is PROJECT:NAME. `policies` holds each resource's pairs of role and member."""

    def __init__(self, *datasets):
        self.policies, self.roles = defaultdict(set), dict(ROLES)
        self.datasets, self.created, self.provider = set(), set(), {}
        self.fail_once, self.says_condition = None, set()
        for dataset in datasets:
            self.create_dataset(dataset, ADMIN)

    def allows(self, member, permission, resource):
        """A dataset inherits from its project, and a policy tag from its taxonomy."""
        places = {resource, resource.split(":")[0], resource.split("/policyTags/")[0]}
        held = [role for place in places for role, holder in self.policies.get(place, []) if holder == member]
        return any(permission in self.roles[role] for role in held)

    def datasets_where(self, member, permission):
        return {dataset for dataset in self.datasets if self.allows(member, f"bigquery.{permission}", dataset)}

    def create_dataset(self, dataset, creator):
        if dataset not in self.datasets:
            self.datasets.add(dataset)
            groups = {(role, f"{group}:{dataset.split(':')[0]}") for _, group, role in _GROUPS}
            self.policies[dataset] = groups | {("roles/bigquery.dataOwner", creator)}

    def drop_dataset(self, dataset):
        self.datasets.discard(dataset)
        self.policies.pop(dataset, None)

    def set_up(self, script, folder):
        return play(script, {"gcloud": self._gcloud, "bq": self._bq, "sleep": lambda *_: None}, folder)

    def _grant(self, resource, role, member):
        if role not in self.roles:
            raise Failed(f"There is no role {role}")
        if role.startswith("projects/") and role.split("/")[1] != resource.split(":")[0]:
            raise Failed(f"{role} can be granted only in its own project")
        if member.startswith("serviceAccount:") and member.split(":")[1] not in self.created:
            raise Failed(f"There is no account {member}")
        self.policies[resource].add((role, member))

    def _read(self, arguments):
        """(words, flags)"""
        if self.fail_once and self.fail_once in " ".join(arguments):
            self.fail_once = None
            raise Failed("Try again")
        flags = dict(word[2:].partition("=")[::2] for word in arguments if word.startswith("--"))
        return [word for word in arguments if not word.startswith("--")], flags

    def _gcloud(self, arguments, _):
        words, flags = self._read(arguments)
        if words[:2] == ["services", "enable"]:
            return None
        *_, kind, action, name = words
        if kind == "roles":
            name = f"projects/{flags['project']}/roles/{name}"
        elif kind == "service-accounts" and "@" not in name:
            name = f"{name}@{flags['project']}.iam.gserviceaccount.com"
        if action.endswith("-oidc"):
            self.provider = flags
        if action.endswith("-binding"):
            self.says_condition.add((kind, "condition" in flags))

        if action in ("create", "create-oidc"):
            if name in self.created:
                raise Failed(f"{name} already exists")
            self.created.add(name)
            if kind == "roles":
                self.roles[name] = set(flags["permissions"].split(","))
        elif action in ("describe", "update-oidc"):
            if name not in self.created:
                raise Failed(f"{name} was not found")
            return name
        elif action == "add-iam-policy-binding":
            self._grant(name, flags["role"], flags["member"])
        elif action == "remove-iam-policy-binding":
            if (flags["role"], flags["member"]) not in self.policies[name]:
                raise Failed("Policy binding with the specified principal, role, and condition not found")
            self.policies[name].remove((flags["role"], flags["member"]))
        else:
            assert action == "get-iam-policy"
            return json.dumps({"bindings": [{"role": role, "members": [one]} for role, one in self.policies[name]]})
        return None

    def _bq(self, arguments, _):
        (command, subject), flags = self._read(arguments)
        if command == "mk":
            assert "force" in flags
            return self.create_dataset(subject, ADMIN)
        if command == "query":
            grant = sqlglot.parse_one(subject, "bigquery")
            assert isinstance(grant, exp.Grant) and grant.args["kind"] == "SCHEMA"
            dataset = self._existing("{0.db}:{0.name}".format(grant.args["securable"]))
            # sqlglot gives a role in capitals.
            roles = {role.upper(): role for role in self.roles}
            for privilege in grant.args["privileges"]:
                for principal in grant.args["principals"]:
                    self._grant(dataset, roles.get(privilege.name, privilege.name), principal.name)
            return None

        dataset = self._existing(subject)
        groups = {f"{group}:{dataset.split(':')[0]}": name for name, group, _ in _GROUPS}
        entries = {}
        for role, member in self.policies[dataset]:
            who = {"specialGroup": groups[member]} if member in groups else {"userByEmail": member.split(":")[1]}
            entries[role, member] = {"role": role, **who}
        if command == "update":
            kept = json.loads(Path(flags["source"]).read_bytes())["access"]
            assert all(entry in entries.values() for entry in kept), "this stand-in can only take access away"
            self.policies[dataset] = {binding for binding, entry in entries.items() if entry in kept}
            return None
        assert command == "show"
        return json.dumps({"access": list(entries.values())}) if flags["format"] == "json" else None

    def _existing(self, dataset):
        if dataset not in self.datasets:
            raise Failed(f"Not found: Dataset {dataset}")
        return dataset
