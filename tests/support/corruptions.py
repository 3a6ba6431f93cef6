"""Ways to spoil a dossier. Each returns a function from the sound one to the spoilt one."""

from dataclasses import replace


def edit(records, index, **changes):
    def corrupt(dossier):
        edited = list(getattr(dossier, records))
        edited[index] = replace(edited[index], **changes)
        return replace(dossier, **{records: tuple(edited)})

    return corrupt


def edit_request(kind, **changes):
    def corrupt(dossier):
        index = [effect.kind for effect in dossier.effects].index(kind)
        request = replace(dossier.effects[index].request, **changes)
        return edit("effects", index, request=request)(dossier)

    return corrupt


def line_of(dossier, kind, state, detail=""):
    return next(
        index
        for index, logged in enumerate(dossier.log)
        if (logged.event.kind, logged.event.state) == (kind, state)
        and logged.event.detail.startswith(detail)
    )


def edit_line(*which, **changes):
    def corrupt(dossier):
        index = line_of(dossier, *which)
        return edit("log", index, event=replace(dossier.log[index].event, **changes))(dossier)

    return corrupt


def drop_line(*which):
    def corrupt(dossier):
        index = line_of(dossier, *which)
        return replace(dossier, log=dossier.log[:index] + dossier.log[index + 1 :])

    return corrupt


def log_again(*which):
    return lambda d: replace(d, log=(*d.log, d.log[line_of(d, *which)]))


def without(**emptied):
    return lambda dossier: replace(dossier, **emptied)


def edit_manifest(attempt, **changes):
    """That of the attempt at this place. It keeps its id."""

    def corrupt(dossier):
        stored = dossier.attempts[attempt].input_state_id
        edited = replace(dossier.manifests[stored], **changes)
        return replace(dossier, manifests={**dossier.manifests, stored: edited})

    return corrupt


def edit_config(section, **changes):
    def edited(config):
        return config.model_copy(
            update={section: getattr(config, section).model_copy(update=changes)}
        )

    return lambda d: replace(
        d, manifests={key: replace(m, config=edited(m.config)) for key, m in d.manifests.items()}
    )


def edit_verdict(attempt, verifier, **changes):
    def corrupt(dossier):
        verdicts = dossier.verdicts_of(dossier.attempts[attempt])
        (verdict,) = [each for each in verdicts if each.verifier == verifier]
        return edit("verifications", dossier.verifications.index(verdict), **changes)(dossier)

    return corrupt


def together(*corruptions):
    def corrupt(dossier):
        for each in corruptions:
            dossier = each(dossier)
        return dossier

    return corrupt
